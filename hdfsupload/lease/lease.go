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

	"sparkship/internal/disk"
	"sparkship/internal/lock"
)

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

// Dir returns a private directory of this host.
func (t *Table) Dir() string {
	return t.dirs[0]
}

// Hold keeps name in use until this process, the program that it becomes and their children have all ended.
// It waits while name is seized.
func (t *Table) Hold(ctx context.Context, name string) error {
	for _, dir := range t.dirs {
		l, err := lock.Wait(ctx, filepath.Join(dir, t.prefix+name), lock.Shared|lock.Create)
		if err == nil {
			err = l.KeepAcrossExec()
		}
		if err != nil {
			return err
		}
	}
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
	for _, dir := range t.dirs {
		l, err := lock.Try(filepath.Join(dir, t.prefix+name), lock.Exclusive|lock.Create)
		if err != nil {
			release()
			return nil, false
		}
		held = append(held, l)
	}
	return release, true
}
