package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

type lockMode int

const (
	shared lockMode = 1 << iota
	exclusive
	create
)

const pollInterval = 25 * time.Millisecond

var errBusy = errors.New("in use")

// lock is a bare descriptor: an os.File would be closed by its finalizer, and the lease with it.
type lock struct {
	fd   int
	path string
}

func tryLock(path string, mode lockMode) (lock, error) {
	flags, how := unix.O_RDWR|unix.O_CLOEXEC, unix.LOCK_SH
	if mode&exclusive != 0 {
		how = unix.LOCK_EX
	}
	if mode&create != 0 {
		flags |= unix.O_CREAT
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return lock{}, err
		}
	}
	fd, err := unix.Open(path, flags, 0o600)
	if mode&create != 0 && errors.Is(err, unix.ENOENT) {
		return lock{}, errBusy // a collector has just removed the empty directory
	}
	if err != nil {
		return lock{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	var held, named unix.Stat_t
	switch err = unix.Flock(fd, how|unix.LOCK_NB); {
	case errors.Is(err, unix.EWOULDBLOCK):
		err = errBusy
	case err != nil:
		err = &fs.PathError{Op: "lock", Path: path, Err: err}
	case unix.Fstat(fd, &held) != nil || unix.Stat(path, &named) != nil || held.Ino != named.Ino:
		err = errBusy // its last holder removed the file
	default:
		return lock{fd, path}, nil
	}
	_ = unix.Close(fd)
	return lock{}, err
}

func waitFor(ctx context.Context, path string, mode lockMode) (lock, error) {
	for {
		held, err := tryLock(path, mode)
		if !errors.Is(err, errBusy) {
			return held, err
		}
		select {
		case <-ctx.Done():
			return lock{}, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// release unlocks first, because a child that is between fork and exec shares the descriptor.
func (l lock) release() {
	_ = unix.Flock(l.fd, unix.LOCK_UN)
	_ = unix.Close(l.fd)
}

// keep records a use, and lets the lock pass to the program that replaces this one.
func (l lock) keep() error {
	now := time.Now()
	_ = os.Chtimes(l.path, now, now) // at worst the build is collected early and made again
	_, err := unix.FcntlInt(uintptr(l.fd), unix.F_SETFD, 0)
	return err
}
