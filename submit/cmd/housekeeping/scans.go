package housekeeping

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sparkship/internal/lock"
	"sparkship/submit/publish"
)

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
