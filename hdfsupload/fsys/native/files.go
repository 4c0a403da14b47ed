package native

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"sparkship/hdfsupload/fsys"
)

// each makes one repeatable call per path, and stops at the first failure.
func (f *FS) each(ctx context.Context, paths []string, call func(*hdfs.Client, string) error) error {
	for _, p := range paths {
		if err := f.do(ctx, func(c *hdfs.Client) error { return call(c, p) }); err != nil {
			return err
		}
	}
	return nil
}

// Look implements fsys.FS. It does not ask about what lies under a path that it has found missing.
func (f *FS) Look(ctx context.Context, paths, dirs []string) (fsys.Listing, error) {
	seen, missing := fsys.Listing{}, map[string]bool{}
	record := func(p string, info fs.FileInfo) {
		owner := info.(*hdfs.FileInfo).Owner()
		seen[p] = fsys.Info{Mode: info.Mode(), Owner: owner, Size: info.Size(), ModTime: info.ModTime()}
	}
	err := f.each(ctx, paths, func(c *hdfs.Client, p string) error {
		// Opening a directory to list it describes it as well.
		if missing[p] = missing[path.Dir(p)]; missing[p] || slices.Contains(dirs, p) {
			return nil
		}
		info, err := c.Stat(p)
		if missing[p] = absent(err); missing[p] {
			return nil
		} else if err == nil {
			record(p, info)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return seen, f.each(ctx, dirs, func(c *hdfs.Client, dir string) error {
		if missing[dir] {
			return nil
		}
		opened, err := c.Open(dir)
		var children []fs.FileInfo
		if err == nil {
			if record(dir, opened.Stat()); seen[dir].Mode.IsDir() {
				children, err = opened.Readdir(0)
			}
		}
		for _, child := range children {
			record(path.Join(dir, child.Name()), child)
		}
		if absent(err) {
			return nil
		}
		return err
	})
}

// Mkdir implements fsys.FS.
func (f *FS) Mkdir(ctx context.Context, dir string, mode fs.FileMode) error {
	return f.do(ctx, func(c *hdfs.Client) error { return c.MkdirAll(dir, mode) })
}

// Touch implements fsys.FS.
func (f *FS) Touch(ctx context.Context, files []string) error {
	return f.each(ctx, files, func(c *hdfs.Client, file string) error {
		now := time.Now()
		err := c.Chtimes(file, now, now)
		if errors.Is(err, fs.ErrNotExist) {
			if err := f.createEmpty(ctx, c, file); !errors.Is(err, fs.ErrExist) {
				return err
			}
			return nil
		}
		// Hadoop 2 refuses to set times where access times are turned off.
		if remote := hdfs.Error(nil); errors.As(err, &remote) && strings.Contains(remote.Message(), "accesstime") {
			fresh := file + "-" + rand.Text()
			if err = f.createEmpty(ctx, c, fresh); err == nil {
				err = c.Rename(fresh, file)
			}
		}
		return err
	})
}

// Chmod implements fsys.FS.
func (f *FS) Chmod(ctx context.Context, paths []string, mode fs.FileMode) error {
	return f.each(ctx, paths, func(c *hdfs.Client, p string) error { return c.Chmod(p, mode) })
}

// Rename implements fsys.FS. The library always asks to overwrite, but HDFS overwrites only an empty directory.
func (f *FS) Rename(ctx context.Context, from, to string) error {
	return f.do(ctx, func(c *hdfs.Client) error { return c.Rename(from, to) })
}

// Remove implements fsys.FS.
func (f *FS) Remove(ctx context.Context, paths []string) error {
	return f.each(ctx, paths, (*hdfs.Client).RemoveAll)
}

// Closed implements fsys.FS. Recovering the lease of a closed file changes nothing.
func (f *FS) Closed(ctx context.Context, file string) (closed bool, err error) {
	err = f.do(ctx, func(c *hdfs.Client) (err error) {
		closed, err = c.RecoverLease(file)
		if absent(err) {
			return nil // Only an open file is checked for permission.
		}
		if remote := hdfs.Error(nil); errors.As(err, &remote) && strings.Contains(remote.Message(), "safe mode") {
			closed = true // The NameNode will not say, and nobody can be writing.
			return nil
		}
		return err
	})
	return closed, err
}
