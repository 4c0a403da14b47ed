package pyhook

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sparkship/internal/disk"
	"sparkship/internal/lock"
)

const (
	// leaseSuffix names the file beside a directory that its users lock. Its time is the last use.
	leaseSuffix   = ".lease"
	leasePatience = 20 * time.Second
)

func home(cacheDir string) string { return filepath.Join(cacheDir, "hook") }

// hold keeps Collect away from dir until this process, the program that it becomes and their children have ended.
func hold(dir string) error {
	ctx, cancel := context.WithTimeout(context.Background(), leasePatience)
	defer cancel()
	_ = os.MkdirAll(filepath.Dir(dir), 0o700) // If this fails, so does the writing.
	lease, err := lock.Wait(ctx, dir+leaseSuffix, lock.Shared|lock.Create)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("a `gc` has been removing `%s` for %s: resume or end it", dir, leasePatience)
	} else if err != nil {
		return nil // Collect removes nothing that it cannot lock either.
	}
	_ = os.Chtimes(lease.Path, time.Now(), time.Now()) // At worst the files are written again.
	return lease.KeepAcrossExec()
}

// Collect removes the directories that no running program holds and that were last used before cutoff. It returns
// the size of each, by path.
func Collect(cacheDir string, cutoff time.Time, dryRun bool) (sizes map[string]int64, failure error) {
	sizes = map[string]int64{}
	for _, file := range disk.Glob(home(cacheDir), "*"+leaseSuffix) {
		lease, err := lock.Try(file, lock.Exclusive)
		if err != nil {
			continue
		}
		if info, err := os.Stat(file); err == nil && !info.ModTime().After(cutoff) {
			dir := strings.TrimSuffix(file, leaseSuffix)
			size := disk.Size(dir)
			if !dryRun {
				// The lease goes last, so that the next `gc` finds what an interrupted one has left.
				if err = os.RemoveAll(dir); err == nil {
					err = os.Remove(file)
				}
			}
			if failure = errors.Join(failure, err); err == nil {
				sizes[dir] = size
			}
		}
		lease.Release()
	}
	return sizes, failure
}
