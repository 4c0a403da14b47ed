// Package local is the route to a directory of this machine.
package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sparkship/hdfsupload/fsys"
)

// FS is a store in a local directory.
type FS struct {
	// Root may be reached through symbolic links. None below it is followed.
	Root string
	// UserName names the owner of a file.
	UserName func(uid int) string
}

// Look implements fsys.FS.
func (f FS) Look(_ context.Context, steps ...[]string) (fsys.Listing, error) {
	seen := fsys.Listing{}
	owners := map[uint32]string{}
	look := func(path string) error {
		stat := os.Stat
		if strings.HasPrefix(path, f.Root+"/") {
			stat = os.Lstat
		}
		info, err := stat(path)
		if err != nil {
			return unlessAbsent(err)
		}
		uid := info.Sys().(*syscall.Stat_t).Uid
		if owners[uid] == "" {
			owners[uid] = f.UserName(int(uid))
		}
		seen[path] = fsys.Info{Mode: info.Mode(), Owner: owners[uid], Size: info.Size(), ModTime: info.ModTime()}
		return nil
	}
	for _, path := range slices.Concat(steps...) {
		dir, list := fsys.ChildrenOf(path)
		if err := look(dir); err != nil {
			return nil, err
		}
		if !list {
			continue
		}
		children, err := os.ReadDir(dir)
		if unlessAbsent(err) != nil {
			return nil, err
		}
		for _, child := range children {
			if err := look(filepath.Join(dir, child.Name())); err != nil {
				return nil, err
			}
		}
	}
	return seen, nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// Mkdir implements fsys.FS, whatever the umask.
func (f FS) Mkdir(ctx context.Context, dir string, mode fs.FileMode) error {
	err := os.Mkdir(dir, mode)
	if errors.Is(err, fs.ErrNotExist) {
		if err = f.Mkdir(ctx, filepath.Dir(dir), mode); err == nil {
			err = os.Mkdir(dir, mode)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	// `gc` may have removed it already, as it may a moment later.
	if err := os.Chmod(dir, mode); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Put implements fsys.FS.
func (f FS) Put(ctx context.Context, file string, dirMode fs.FileMode, write func(io.Writer) error) error {
	if err := f.Mkdir(ctx, filepath.Dir(file), dirMode); err != nil {
		return err
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = write(out); err == nil {
		// Without the sync, a crash could leave a published file of the right size that is full of zeros.
		err = errors.Join(out.Chmod(fsys.FileMode(dirMode)), out.Sync())
	}
	return errors.Join(err, out.Close())
}

// Touch implements fsys.FS.
func (FS) Touch(_ context.Context, files []string) error {
	for _, file := range files {
		fd, err := unix.Open(file, unix.O_WRONLY|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return &fs.PathError{Op: "touch", Path: file, Err: err}
		}
		if err := errors.Join(unix.Close(fd), os.Chtimes(file, time.Time{}, time.Now())); err != nil {
			return err
		}
	}
	return nil
}

// Chmod implements fsys.FS.
func (FS) Chmod(_ context.Context, paths []string, mode fs.FileMode) (err error) {
	for _, path := range paths {
		err = errors.Join(err, os.Chmod(path, mode))
	}
	return err
}

// Rename implements fsys.FS.
func (FS) Rename(_ context.Context, from, to string) error {
	return os.Rename(from, to)
}

// Remove implements fsys.FS. A tree is renamed first, so that nobody sees a part of it.
func (FS) Remove(_ context.Context, paths []string) error {
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			aside := filepath.Join(filepath.Dir(path), fsys.TempPrefix+"removed-"+rand.Text())
			if err := os.Rename(path, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			path = aside
		}
		err := os.RemoveAll(path)
		// A call that began before the rename may still add a file. Each process has only a few under way.
		for tries := 0; errors.Is(err, unix.ENOTEMPTY) && tries < 100; tries++ {
			err = os.RemoveAll(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Read implements fsys.FS.
func (FS) Read(_ context.Context, files []string, out io.Writer) error {
	for _, file := range files {
		in, err := os.Open(file)
		if err == nil {
			_, err = io.Copy(out, in)
			_ = in.Close()
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EIO) {
			return fmt.Errorf("%w: %w", fsys.ErrDamaged, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
