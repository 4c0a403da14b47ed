package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"sparkship/internal/clock"
	"sparkship/internal/lock"
)

const (
	// NoticeAfter is how long anything may take before the user is told what it is.
	NoticeAfter = 20 * time.Second
	// The holder of a lock touches it this often. After silentFor with no touch, it is taken for suspended.
	heartbeat = 2 * time.Second
	silentFor = 30 * time.Second
	// longestWait bounds the wait for a holder that is at work.
	longestWait = 10 * time.Minute
)

// takeTurn waits until no other submit works on what. That only saves doing the work twice, so it goes ahead without
// the lock if the holder is suspended or takes too long.
func (c *Cache) takeTurn(ctx context.Context, keyDir, what string) (release func(), err error) {
	path, began, told := filepath.Join(keyDir, lockFile), time.Now(), false
	for {
		held, err := createLock(ctx, path, lock.Exclusive)
		if err == nil {
			return beat(held), nil
		}
		if !errors.Is(err, lock.ErrBusy) {
			return nil, err
		}
		info, err := os.Stat(path)
		switch waited := time.Since(began); {
		case waited > longestWait || waited > NoticeAfter && told && err == nil && time.Since(info.ModTime()) > silentFor:
			c.host.Warning(fmt.Errorf("the other submit is suspended or slow, so this one builds `%s` itself", what))
			return func() {}, nil
		case waited > NoticeAfter && !told:
			c.host.Warning(fmt.Errorf("waiting for another submit, which is building `%s`", what))
			told = true
		}
	}
}

// beat shows that the holder of a lock is at work, until it releases it.
func beat(held lock.Lock) (release func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for ctx.Err() == nil {
			_ = os.Chtimes(held.Path, time.Now(), time.Now()) // at worst another submit builds too
			_ = clock.Sleep(ctx, heartbeat)
		}
	}()
	return func() {
		stop()
		held.Release()
	}
}

// createLock is briefly, for a lock whose directory may be missing, or be removed by Collect meanwhile.
func createLock(ctx context.Context, path string, mode lock.Mode) (held lock.Lock, err error) {
	for range 10 {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			held, err = briefly(ctx, path, mode|lock.Create)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return held, err
}

// briefly waits for a lock for one heartbeat.
func briefly(ctx context.Context, path string, mode lock.Mode) (lock.Lock, error) {
	limited, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	held, err := lock.Wait(limited, path, mode)
	if errors.Is(err, context.DeadlineExceeded) {
		err = cmp.Or(ctx.Err(), lock.ErrBusy)
	}
	return held, err
}

// LockSource waits until no other build is working in the source directory dir.
func (s *Site) LockSource(ctx context.Context, dir string) (release func(), err error) {
	return s.cache.takeTurn(ctx, filepath.Join(s.root, nameOf(dir)), dir)
}
