// Package lock takes file locks that can outlive an exec. The kernel drops a lock with its last holder, so none is ever stale.
package lock

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"sparkship/internal/clock"
)

// A Mode says how a file is locked.
type Mode int

// The modes. Create may be added to either of the others.
const (
	Shared Mode = 1 << iota
	Exclusive
	Create
)

const pollInterval = 20 * time.Millisecond

// ErrBusy says that another process holds the lock.
var ErrBusy = errors.New("in use")

// A Lock is held until it is released. It is a bare descriptor, since the finalizer of an os.File would drop the lock.
type Lock struct {
	FD   int
	Path string
}

// Try locks the file that has this name now, although its last holder may just have removed one.
func Try(path string, mode Mode) (Lock, error) {
	flags, how := unix.O_RDWR|unix.O_CLOEXEC, unix.LOCK_SH
	if mode&Exclusive != 0 {
		how = unix.LOCK_EX
	}
	if mode&Create != 0 {
		flags |= unix.O_CREAT
	}
	for {
		fd, err := unix.Open(path, flags, 0o600)
		if err != nil {
			return Lock{}, &fs.PathError{Op: "lock", Path: path, Err: err}
		}
		l := Lock{fd, path}
		if err := unix.Flock(fd, how|unix.LOCK_NB); err != nil {
			l.Release()
			if errors.Is(err, unix.EWOULDBLOCK) {
				return Lock{}, ErrBusy
			}
			return Lock{}, &fs.PathError{Op: "lock", Path: path, Err: err}
		}
		var locked, named unix.Stat_t
		if unix.Fstat(fd, &locked) == nil && unix.Stat(path, &named) == nil && locked.Ino == named.Ino {
			return l, nil
		}
		l.Release()
	}
}

// Wait tries until the lock is free, or ctx ends.
func Wait(ctx context.Context, path string, mode Mode) (Lock, error) {
	for {
		if l, err := Try(path, mode); !errors.Is(err, ErrBusy) {
			return l, err
		}
		if err := clock.Sleep(ctx, pollInterval); err != nil {
			return Lock{}, err
		}
	}
}

// Release unlocks before it closes, because a child that is between fork and exec shares the descriptor.
func (l Lock) Release() {
	_ = unix.Flock(l.FD, unix.LOCK_UN)
	_ = unix.Close(l.FD)
}

// KeepAcrossExec lets the lock pass to the program that replaces this one, and to its children.
func (l Lock) KeepAcrossExec() error {
	_, err := unix.FcntlInt(uintptr(l.FD), unix.F_SETFD, 0)
	return err
}
