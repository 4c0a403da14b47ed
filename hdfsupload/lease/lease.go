// Package lease lets the processes of one user on one host agree, through file locks, on who uses an archive, who
// packs it and who may remove it. The kernel drops a lock with its last holder, so none is ever stale.
package lease

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sparkship/hdfsupload/fsys"
)

const pollInterval = 20 * time.Millisecond

var errBusy = errors.New("the lock is taken")

// Table is the locks on one user's archives in one store.
type Table struct {
	// Host is the same for exactly those processes that see each other's locks.
	Host   string
	dirs   []string
	prefix string
}

// Open uses each of dirs that is, or can be made, private. A lease is held in all of them, so that it survives
// the cleaning of one. The first defines the host.
func Open(scope string, dirs ...string) (*Table, error) {
	t := &Table{}
	var failures error
	for _, dir := range dirs {
		token, err := prepare(dir)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		if t.Host == "" {
			t.Host = shortHash(token, scope)
		}
		t.dirs = append(t.dirs, dir)
	}
	if t.Host == "" {
		return nil, fmt.Errorf("no place for locks: %w", failures)
	}
	t.prefix = shortHash(scope) + "-"
	return t, nil
}

func shortHash(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:8])
}

// prepare makes a lock directory and returns what tells it from all others.
func prepare(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode()&0o022 != 0 {
		return "", fmt.Errorf("`%s` is not a directory that only you can change", dir)
	}
	// A link appears together with its content, and only one of several racers makes it.
	link := filepath.Join(dir, "host")
	if err := os.Symlink(rand.Text(), link); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	token, err := os.Readlink(link)
	// Machines cloned from one image have the same token.
	name, _ := os.Hostname()
	return token + name, err
}

// Dir returns a private directory of this host.
func (t *Table) Dir() string {
	return t.dirs[0]
}

// Hold keeps name in use until this process, the program that it becomes and their children have all ended.
// It waits while name is seized.
func (t *Table) Hold(ctx context.Context, name string) error {
	for _, dir := range t.dirs {
		// The descriptor is never closed, and is inherited.
		for {
			_, err := lock(filepath.Join(dir, t.prefix+name), unix.LOCK_SH, 0)
			if err == nil {
				break
			} else if !errors.Is(err, errBusy) {
				return err
			}
			if err := fsys.Sleep(ctx, pollInterval); err != nil {
				return err
			}
		}
	}
	return nil
}

// Seize takes name for this process alone, if nobody holds it.
func (t *Table) Seize(name string) (release func(), ok bool) {
	var held []heldLock
	release = func() {
		for _, l := range held {
			_ = os.Remove(l.file) // A lock file that stays behind is harmless.
			l.unlock()
		}
	}
	for _, dir := range t.dirs {
		l, err := lock(filepath.Join(dir, t.prefix+name), unix.LOCK_EX, unix.O_CLOEXEC)
		if err != nil {
			release()
			return nil, false
		}
		held = append(held, l)
	}
	return release, true
}

type heldLock struct {
	file string
	fd   int
}

func (l heldLock) unlock() {
	// Closing is not enough while a child that was just forked shares the descriptor.
	_ = unix.Flock(l.fd, unix.LOCK_UN)
	_ = unix.Close(l.fd)
}

// lock locks the file that has this name now, although its last holder may have removed one.
func lock(file string, how, flags int) (heldLock, error) {
	for {
		fd, err := unix.Open(file, unix.O_RDWR|unix.O_CREAT|flags, 0o600)
		if err != nil {
			return heldLock{}, &os.PathError{Op: "lock", Path: file, Err: err}
		}
		l := heldLock{file, fd}
		if err := unix.Flock(fd, how|unix.LOCK_NB); err != nil {
			l.unlock()
			if errors.Is(err, unix.EWOULDBLOCK) {
				return heldLock{}, errBusy
			}
			return heldLock{}, &os.PathError{Op: "lock", Path: file, Err: err}
		}
		var locked, named unix.Stat_t
		if unix.Fstat(fd, &locked) == nil && unix.Stat(file, &named) == nil && locked.Ino == named.Ino {
			return l, nil
		}
		l.unlock()
	}
}
