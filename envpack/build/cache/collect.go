package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sparkship/internal/disk"
	"sparkship/internal/lock"
)

// Unfinished is the Source of a build that is in progress, was abandoned, or has been refreshed.
const Unfinished = "(unfinished or replaced build)"

// Entry describes one build on disk.
type Entry struct {
	Key, Path, Source string
	Size              int64
	Created, LastUsed time.Time
	// InUse is set while a submit or a running driver holds the build.
	InUse bool
}

// List describes all builds, the most recently used first.
func (c *Cache) List() ([]Entry, error) {
	keyDirs, err := c.keyDirs()
	var entries []Entry
	for _, keyDir := range keyDirs {
		for _, dir := range buildsIn(keyDir) {
			lease, err := lock.Try(filepath.Join(dir, leaseFile), lock.Exclusive)
			if err == nil {
				lease.Release()
			}
			entry := describe(dir)
			entry.InUse = errors.Is(err, lock.ErrBusy)
			entry.Size = disk.Size(dir)
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.LastUsed.Compare(a.LastUsed) })
	return entries, err
}

// Collect removes the builds that were abandoned or last used before cutoff, unless they are in use.
func (c *Cache) Collect(cutoff time.Time, dryRun bool) ([]Entry, error) {
	keyDirs, err := c.keyDirs()
	var removed []Entry
	for _, keyDir := range keyDirs {
		builder, lockErr := lock.Try(filepath.Join(keyDir, lockFile), lock.Exclusive)
		building := errors.Is(lockErr, lock.ErrBusy)
		for _, dir := range buildsIn(keyDir) {
			if building && !disk.Exists(filepath.Join(dir, markerFile)) {
				continue
			}
			entry, gone, removeErr := removeIf(dir, dryRun, func(entry Entry) bool {
				return entry.Source == Unfinished || !entry.LastUsed.After(cutoff)
			})
			if err = errors.Join(err, removeErr); gone {
				removed = append(removed, entry)
			}
		}
		if lockErr == nil {
			if !dryRun && len(buildsIn(keyDir)) == 0 {
				_ = os.Remove(builder.Path)
				_ = os.Remove(keyDir) // fails if it holds what we did not make
			}
			builder.Release()
		}
	}
	return removed, err
}

// prune makes room for another build of a key. The caller holds the key's lock.
func prune(keyDir string) {
	for i, dir := range buildsIn(keyDir) {
		_, _, _ = removeIf(dir, false, func(entry Entry) bool { // what stays is left to Collect
			return entry.Source == Unfinished || i >= keptPerKey-1
		})
	}
}

// removeIf asks about a build while nobody can start to use it.
func removeIf(dir string, dryRun bool, unwanted func(Entry) bool) (entry Entry, gone bool, err error) {
	lease, err := lock.Try(filepath.Join(dir, leaseFile), lock.Exclusive)
	switch {
	case errors.Is(err, lock.ErrBusy):
		return entry, false, nil
	case errors.Is(err, fs.ErrNotExist):
		if !dryRun {
			_ = os.Remove(dir) // without a lease, only an empty directory can be ours
		}
		return entry, false, nil
	case err != nil:
		return entry, false, err
	}
	defer lease.Release()
	if entry = describe(dir); !unwanted(entry) {
		return entry, false, nil
	}
	entry.Size = disk.Size(dir)
	if dryRun {
		return entry, true, nil
	}
	// In this order, an interrupted removal leaves an unfinished build.
	for _, name := range []string{markerFile, contentDir, scratchDir, "."} {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return entry, false, fmt.Errorf("removing a build: %w", err)
		}
	}
	return entry, true, nil
}

func (c *Cache) keyDirs() ([]string, error) {
	if _, err := os.ReadDir(c.root); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the build cache: %w", err)
	}
	var dirs []string
	for _, root := range c.roots() {
		dirs = append(dirs, hexDirs(root, keyLength)...)
	}
	return dirs, nil
}

func describe(dir string) Entry {
	entry := Entry{
		Key: filepath.Base(filepath.Dir(dir)), Path: filepath.Join(dir, contentDir), Source: Unfinished,
		Created: createdAt(dir), LastUsed: createdAt(dir),
	}
	if mark, err := readMarker(dir); err == nil {
		entry.Source = mark.Source
	}
	if info, err := os.Stat(filepath.Join(dir, leaseFile)); err == nil {
		entry.LastUsed = info.ModTime()
	}
	return entry
}
