package install

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sparkship/internal/disk"

	"github.com/kballard/go-shellquote"
)

const (
	// Older kernels read no more of a script's first line.
	longestShebang = 127
	largestScript  = 1 << 20
)

// CopyTree merges from into to; a file that is already there stays. It follows links, so that nothing in the
// copy leads back to the original, and keeps times, so that bytecode stays valid. skip, which may be nil,
// leaves out entries directly in from.
func CopyTree(ctx context.Context, from, to string, skip func(name string) bool) error {
	return copyTree(ctx, from, to, skip, nil)
}

func copyTree(ctx context.Context, from, to string, skip func(string) bool, parents []fs.FileInfo) error {
	info, err := os.Stat(from)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, fs.ErrNotExist): // a dangling link
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return copyFile(from, to, info, nil, nil)
	case !info.IsDir() || slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return nil
	}
	entries, err := os.ReadDir(from)
	if err := errors.Join(err, os.MkdirAll(to, 0o755)); err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); skip == nil || !skip(name) {
			if err := copyTree(ctx, filepath.Join(from, name), filepath.Join(to, name), nil, append(parents, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyFile writes next, which is as long, in place of each old. Both may be nil.
func copyFile(from, to string, info fs.FileInfo, old, next []byte) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenFile(to, os.O_RDWR|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if _, err = io.Copy(target, source); err == nil && old != nil {
		err = overwrite(target, info.Size(), old, next)
	}
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func overwrite(file *os.File, size int64, old, next []byte) error {
	const step = 1 << 20
	buffer := make([]byte, min(size, step)+int64(len(old)))
	for offset := int64(0); offset < size; offset += step {
		n, err := file.ReadAt(buffer, offset)
		if bytes.Contains(buffer[:n], old) {
			_, err = file.WriteAt(bytes.ReplaceAll(buffer[:n], old, next), offset)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// A Python script begins with its interpreter, or with the lines that installers or pex write for an awkward path.
var scriptHeader = sync.OnceValue(func() *regexp.Regexp {
	const installers = `/bin/sh\n'''exec' ["']?/[^\n]*python[^\n]*\n' '''`
	const pex = `/bin/sh\n(?:#[^\n]*\n)?'''': pshprs\n(?:#[^\n]*\n)*[^\n]*exec ["']?/[^\n]*\n'''`
	return regexp.MustCompile(`^#!(?:` + installers + `|` + pex + `|(?:[^\n]*[/ ])?pythonw?[\d.]*( -\w+)?)\r?\n`)
})

// RetargetScripts makes the Python scripts in bin, which came from elsewhere, run on this environment.
func (j *Job) RetargetScripts() error {
	for _, path := range disk.Glob(j.Dir, "bin/*") {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largestScript {
			continue
		}
		script, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		old := scriptHeader().FindSubmatch(script)
		if old == nil {
			continue
		}
		header := "#!" + j.Python() + string(old[1]) + "\n"
		if len(header) > longestShebang || strings.ContainsAny(j.Python(), " \t") {
			header = "#!/bin/sh\n'''exec' " + shellquote.Join(j.Python()) + string(old[1]) + " \"$0\" \"$@\"\n' '''\n"
		}
		if err := errors.Join(os.WriteFile(path, append([]byte(header), bytes.TrimPrefix(script, old[0])...), 0), os.Chmod(path, 0o755)); err != nil {
			return err
		}
	}
	return nil
}
