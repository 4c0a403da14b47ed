package housekeeping

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sparkship/envpack/build"
	"sparkship/hdfsupload"
	"sparkship/internal/disk"
	"sparkship/internal/lock"
	"sparkship/submit/job"
	"sparkship/submit/publish"
	"sparkship/submit/pyhook"
	"sparkship/submit/storage"
)

// collectCache removes old builds, scans and start-up files.
func collectCache(cacheDir string, olderThan time.Duration, dryRun bool) ([]item, error) {
	builds, buildsErr := build.Collect(cacheDir, olderThan, dryRun)
	scans, scansErr := collectScans(cacheDir, olderThan, dryRun)
	removed := append(items(nil, builds), scans...)
	hooks, hooksErr := pyhook.Collect(cacheDir, time.Now().Add(-olderThan), dryRun)
	for _, dir := range slices.Sorted(maps.Keys(hooks)) {
		removed = append(removed, item{Kind: "hook", Location: dir, Size: hooks[dir]})
	}
	return removed, errors.Join(buildsErr, scansErr, hooksErr)
}

// collectSpare cleans the cache that submits have used while the usual one was full.
func collectSpare(ctx context.Context, j job.Job, cacheDir string, olderThan time.Duration) ([]item, error) {
	spare := job.SpareCache()
	if spare == cacheDir || !disk.Exists(spare) || disk.MakePrivate(spare, os.Lstat) != nil {
		return nil, nil
	}
	store, err := hdfsupload.Open(ctx, hdfsupload.Config{CacheDir: spare, Environ: j.SiteVars, DryRun: j.DryRun, Log: j.Console.Log})
	if err != nil {
		return nil, err
	}
	defer storage.Close(store)
	collected, storeErr := store.Collect(ctx, hdfsupload.Sweep{OlderThan: olderThan})
	cached, err := collectCache(spare, olderThan, j.DryRun)
	return append(items(collected.Removed, nil), cached...), errors.Join(storeErr, err)
}

// collectScans removes the hashes and bytecode that scans have cached, which the next scan makes again. It leaves
// them all while a submit is scanning or packing.
func collectScans(cacheDir string, olderThan time.Duration, dryRun bool) (removed []item, err error) {
	idle, err := lock.Try(publish.ScanLock(cacheDir), lock.Exclusive)
	if errors.Is(err, lock.ErrBusy) {
		return nil, nil
	} else if err == nil {
		defer idle.Release()
	}
	scans := item{Kind: "scan", Location: filepath.Join(cacheDir, "scan")}
	var dirs []string
	err = filepath.WalkDir(scans.Location, func(file string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case err != nil || olderThan > 0 && time.Since(info.ModTime()) <= olderThan:
		case info.IsDir():
			dirs = append(dirs, file)
		default:
			if scans.Size += info.Size(); !dryRun {
				err = os.Remove(file)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	for _, dir := range slices.Backward(dirs) {
		if !dryRun {
			_ = os.Remove(dir) // It stays if anything in it has.
		}
	}
	if scans.Size > 0 {
		removed = append(removed, scans)
	}
	return removed, err
}
