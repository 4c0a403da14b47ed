package publish

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"sparkship/hdfsupload"
	"sparkship/internal/lock"
	"sparkship/submit/choose"
	"sparkship/submit/job"
	"sparkship/submit/storage"
)

// Connect opens the store, or returns nil for a job that will have no archives.
func Connect(ctx context.Context, j job.Job, choice choose.Choice) (*hdfsupload.Store, error) {
	if !j.Ships() {
		return nil, nil
	}
	if !choice.HasEnvironment() && len(j.Settings.Data) == 0 {
		return connectForJars(ctx, j), nil
	}
	if cacheDir, err := j.CacheDir(); err == nil {
		// The lock ends with the exec. Without it, the worst is that `gc` takes a file from under the packing.
		limited, cancel := context.WithTimeout(ctx, scanLockPatience)
		defer cancel()
		_, _ = lock.Wait(limited, ScanLock(cacheDir), lock.Shared|lock.Create)
	}
	return storage.Open(ctx, j)
}

// connectForJars never stops a job, since Spark can upload them itself.
func connectForJars(ctx context.Context, j job.Job) *hdfsupload.Store {
	if len(jarsOf(j)) == 0 {
		return nil
	}
	store, err := storage.Open(ctx, j)
	if err != nil {
		j.Console.Warn(fmt.Errorf("leaving its jars to Spark: %w", err))
	}
	return store
}

const scanLockPatience = 20 * time.Second

// ScanLock is the file that keeps `gc` away from the scans' cache while a job is on its way to the store.
func ScanLock(cacheDir string) string { return filepath.Join(cacheDir, "scan.lock") }
