// Package lease lets the processes of one user on one host agree, through file locks, on who uses an image, who
// packs a layer and whose work is still under way. The kernel drops a lock with its last holder, so none is ever stale.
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
	"time"

	"sparkship/internal/disk"
	"sparkship/internal/lock"
)

// Table is the locks on one user's images in one store.
type Table struct {
	// Host is the same for exactly those processes that see each other's locks.
	Host   string
	dirs   []string
	prefix string
	held   map[string]bool
}

// Open uses each of dirs that is, or can be made, private. A lease is held in all of them, so that it survives
// the cleaning of one. The first defines the host. With none, this process counts as a host of its own.
func Open(scope string, dirs ...string) *Table {
	t := &Table{Host: shortHash(rand.Text()), prefix: shortHash(scope) + "-", held: map[string]bool{}}
	for _, dir := range dirs {
		if token, err := prepare(dir); err == nil {
			if t.dirs = append(t.dirs, dir); len(t.dirs) == 1 {
				t.Host = shortHash(token, scope)
			}
		}
	}
	return t
}

func shortHash(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:8])
}

// prepare makes a lock directory and returns a token that no other one has.
func prepare(dir string) (string, error) {
	if err := disk.MakePrivate(dir, os.Lstat); err != nil {
		return "", fmt.Errorf("`%s`: %w", dir, err)
	}
	// The token is a link's target: a link is created with its content in one step, so racing processes read the same.
	link := filepath.Join(dir, "host")
	if err := os.Symlink(rand.Text(), link); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	token, err := os.Readlink(link)
	// Machines cloned from one image have the same token.
	name, _ := os.Hostname()
	return token + name, err
}

// File returns the path of a private note about name, or "" if this host has no place for one.
func (t *Table) File(name string) string {
	if len(t.dirs) == 0 {
		return ""
	}
	return filepath.Join(t.dirs[0], t.prefix+name)
}

// Prune removes the notes and locks, of whichever store, that nobody holds or has written for so long.
func (t *Table) Prune(age time.Duration) {
	for _, dir := range t.dirs {
		for _, file := range disk.Glob(dir, "*") {
			if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || time.Since(info.ModTime()) <= age {
				continue
			}
			if l, err := lock.Try(file, lock.Exclusive); err == nil {
				_ = os.Remove(file) // It is small.
				l.Release()
			}
		}
	}
}

// Hold keeps name in use until this process, the program that it becomes and their children have all ended.
// It waits while name is seized, and fails only when ctx ends.
func (t *Table) Hold(ctx context.Context, name string) error {
	if t.held[name] {
		return nil
	}
	for i, dir := range t.dirs {
		l, err := lock.Wait(ctx, filepath.Join(dir, t.prefix+name), lock.Shared|lock.Create)
		if err == nil {
			err = l.KeepAcrossExec()
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil && i == 0 {
			// The disk is full, say. `gc` on this host will not see the lock, so it must take us for another host.
			t.Host = shortHash(rand.Text())
		}
	}
	t.held[name] = true
	return nil
}

// Seize takes name for this process alone, if nobody holds it.
func (t *Table) Seize(name string) (release func(), ok bool) {
	var held []lock.Lock
	release = func() {
		for _, l := range held {
			_ = os.Remove(l.Path) // A lock file that stays behind is harmless.
			l.Release()
		}
	}
	for i, dir := range t.dirs {
		switch l, err := lock.Try(filepath.Join(dir, t.prefix+name), lock.Exclusive|lock.Create); {
		case err == nil:
			held = append(held, l)
		case i == 0 || errors.Is(err, lock.ErrBusy):
			release()
			return func() {}, false
		}
	}
	return release, true
}

// InUse reports whether a process holds name or has seized it.
func (t *Table) InUse(name string) bool {
	release, ok := t.Seize(name)
	release()
	return !ok
}
