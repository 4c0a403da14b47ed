package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"time"

	"sparkship/hdfsupload/fsys"
)

// PutTrees implements fsys.TreePutter.
func (f FS) PutTrees(ctx context.Context, trees []string, size int64, dir string, dirMode fs.FileMode) error {
	var sources []string
	for _, tree := range trees {
		sources = append(sources, (&url.URL{Scheme: "file", Path: tree}).String())
	}
	limit := stallTimeout + time.Duration(size/slowestUpload)*time.Second
	return f.do(ctx, command{name: "put", options: sources, paths: []string{dir}, dirMode: dirMode, limit: limit})
}

// Read implements fsys.FS.
func (f FS) Read(ctx context.Context, files []string, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { stop(fmt.Errorf("`fs -cat` made no progress in %s", stallTimeout)) })
	defer watchdog.Stop()
	err := f.do(ctx, command{name: "cat", paths: files, stdout: feedingWriter{out, watchdog}})
	if err != nil && regexp.MustCompile(`(?i)obtain block|missing blocks|checksum|No such file`).MatchString(err.Error()) {
		return fmt.Errorf("%w: %w", fsys.ErrDamaged, err)
	}
	return err
}

// feedingWriter starts a timer anew with each write.
type feedingWriter struct {
	out      io.Writer
	watchdog *time.Timer
}

func (w feedingWriter) Write(p []byte) (int, error) {
	w.watchdog.Reset(stallTimeout)
	return w.out.Write(p)
}

// Put implements fsys.FS.
func (f FS) Put(ctx context.Context, file string, dirMode fs.FileMode, write func(io.Writer) error) error {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	exited := make(chan error, 1)
	go func() {
		err := f.do(ctx, command{name: "put", options: []string{"-"}, paths: []string{file}, dirMode: dirMode, stdin: stdin})
		_ = stdin.Close() // This ends a write that the JVM will never read.
		exited <- err
	}()
	stalled := fsys.Final(fmt.Errorf("`fs -put` made no progress in %s", stallTimeout))
	watchdog := time.AfterFunc(stallTimeout, func() { stop(stalled) })
	watchdog.Stop()
	defer watchdog.Stop()

	if err := write(watchedWriter{feed, watchdog}); err != nil {
		// The JVM must die before its input ends, or it would keep the short file. If it failed first, it knows why.
		stop(err)
		return errors.Join(cmp.Or(<-exited, err), feed.Close())
	}
	watchdog.Reset(stallTimeout)
	return errors.Join(feed.Close(), <-exited)
}

// watchedWriter runs a timer while a write is blocked.
type watchedWriter struct {
	out      io.Writer
	watchdog *time.Timer
}

func (w watchedWriter) Write(p []byte) (int, error) {
	w.watchdog.Reset(stallTimeout)
	defer w.watchdog.Stop()
	return w.out.Write(p)
}
