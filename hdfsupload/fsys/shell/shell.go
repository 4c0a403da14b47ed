// Package shell is the route to any Hadoop file system through Hadoop's own FsShell. Each call starts one JVM.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/hadoopconf"
	"sparkship/hdfsupload/jvm"
)

const (
	// callTimeout is for a JVM that neither answers nor gives up by itself.
	callTimeout = 3 * time.Minute
	// stallTimeout lets Hadoop wait out a frozen DataNode and replace it.
	stallTimeout = 5 * time.Minute
)

// FS is one Hadoop file system.
type FS struct {
	Runner     jvm.Runner
	FileSystem hadoopconf.FileSystem
	// User is recognised as an owner even if the name has a space in it.
	User string
}

// Tool returns FsShell.
func Tool() jvm.Tool {
	return jvm.Tool{Script: "hadoop", Word: "fs", Class: "org.apache.hadoop.fs.FsShell"}
}

// command is one of FsShell's, such as ls, with the paths that it works on.
type command struct {
	name    string
	options []string
	paths   []string
	// dirMode is the mode of the directories that it makes.
	dirMode fs.FileMode
	stdin   *os.File
	// tolerated are complaints about one path that are no failure.
	tolerated []string
}

func (f FS) run(ctx context.Context, c command) (string, error) {
	if c.stdin == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, callTimeout, fmt.Errorf("`fs -%s` gave no answer in %s", c.name, callTimeout))
		defer cancel()
	}
	args := append([]string{"-" + c.name}, c.options...)
	for _, p := range c.paths {
		args = append(args, f.FileSystem.String()+p)
	}
	excused := false
	stdout, err := f.Runner.Run(ctx, jvm.Call{
		Tool: Tool(), Args: args, Stdin: c.stdin,
		Settings: []string{
			fmt.Sprintf("fs.permissions.umask-mode=%03o", 0o777&^(c.dirMode|0o700)),
			// Hadoop's own limits add up to many minutes. These still outlast a failover.
			"ipc.client.connect.max.retries=2", "ipc.client.connect.max.retries.on.timeouts=1",
			"ipc.client.connect.timeout=5000", "ipc.client.rpc-timeout.ms=30000", "dfs.client.failover.max.attempts=10",
		},
		// FsShell would go on to the next path, and wait for a dead server once more.
		Complaint: func(line string) error {
			complaint, ours := strings.CutPrefix(strings.TrimPrefix(line, "-"), c.name+": ")
			if !ours {
				return nil
			}
			for _, text := range c.tolerated {
				if strings.Contains(complaint, text) {
					excused = true
					return nil
				}
			}
			return errors.New(complaint)
		},
	})
	if excused && errors.As(err, new(jvm.ExitError)) {
		err = nil
	}
	return stdout, err
}

func (f FS) do(ctx context.Context, c command) error {
	_, err := f.run(ctx, c)
	return err
}

// Mkdir implements fsys.FS.
func (f FS) Mkdir(ctx context.Context, dir string, mode fs.FileMode) error {
	return f.do(ctx, command{name: "mkdir", options: []string{"-p"}, paths: []string{dir}, dirMode: mode})
}

// Touch implements fsys.FS.
func (f FS) Touch(ctx context.Context, files []string) error {
	return f.do(ctx, command{name: "touchz", paths: files})
}

// Chmod implements fsys.FS.
func (f FS) Chmod(ctx context.Context, paths []string, mode fs.FileMode) error {
	return f.do(ctx, command{name: "chmod", options: []string{fmt.Sprintf("%03o", mode.Perm())}, paths: paths})
}

// Rename implements fsys.FS.
func (f FS) Rename(ctx context.Context, from, to string) error {
	return f.do(ctx, command{name: "mv", paths: []string{from, to}})
}

// Remove implements fsys.FS.
func (f FS) Remove(ctx context.Context, paths []string) error {
	return f.do(ctx, command{name: "rm", options: []string{"-r", "-f", "-skipTrash"}, paths: paths})
}

// Closed implements fsys.FS. FsShell cannot ask, but its put succeeds only once the file is closed.
func (FS) Closed(context.Context, string) (bool, error) {
	return true, nil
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
