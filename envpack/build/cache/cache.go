// Package cache keeps builds on disk.
//
//	builds/v1/KEY/lock             held by whoever builds KEY
//	builds/v1/KEY/ID/lease         shared by those who use this build; its mtime is the last use
//	builds/v1/KEY/ID/witness       never touched again, so a cleaner of old files takes it before any content
//	builds/v1/KEY/ID/content/      the result, made in place because environments cannot be moved
//	builds/v1/KEY/ID/build.json    written last and removed first: without it the build is never used
//
// A finished build never changes. A refresh or a changed input makes another ID beside it.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/host"
	"sparkship/internal/disk"
	"sparkship/internal/lock"
)

const (
	lockFile    = "lock"
	leaseFile   = "lease"
	canaryFile  = "witness"
	markerFile  = "build.json"
	retiredFile = "retired" // a refresh has replaced this build
	contentDir  = "content"
	scratchDir  = "scratch"

	keyLength = 32
	idLength  = 16
	// A few older builds stay, so that going back to another branch costs nothing.
	keptPerKey = 3
)

// Cache is the part of sparkship's cache directory that holds builds.
type Cache struct {
	root string
	host host.Host
	// Inputs digests the files that builds read.
	Inputs *inputs.Digester
}

// Open touches nothing on disk.
func Open(h host.Host) *Cache {
	return &Cache{root: filepath.Join(h.CacheDir, "builds", "v1"), host: h, Inputs: &inputs.Digester{Host: h}}
}

// Recipe says how to make a build and how to know it again.
type Recipe struct {
	// Key is what was asked for. Only its hash is stored.
	Key []string
	// Source describes the build to people. It must hold no credential.
	Source string
	// Refresh builds again even if a finished build would do.
	Refresh bool
	// Make fills site.Dir, and watches each file before it reads it.
	Make func(ctx context.Context, site *Site) error
}

// Site is a build in progress.
type Site struct {
	// Dir does not exist yet. Scratch does, and is removed afterwards.
	Dir, Scratch string
	*inputs.Watchlist
}

// Build is a finished build. It is leased until this process, and any program that replaces it, ends.
type Build struct {
	Dir string
	// Made is false for a build that was reused.
	Made bool
	// Unsettled names an input that changed during every attempt. Such a build serves only this once.
	Unsettled string
}

type marker struct {
	Source string
	Inputs []inputs.Input
}

// Ensure returns the newest build of the recipe whose inputs are unchanged, or makes one.
func (c *Cache) Ensure(ctx context.Context, recipe Recipe) (Build, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", recipe.Key))
	keyDir := filepath.Join(c.root, hex.EncodeToString(sum[:])[:keyLength])
	// A refresh is content with a build that began after it was asked for.
	oldest := ""
	if recipe.Refresh {
		oldest = newID()
	} else if dir, ok := c.reuse(ctx, keyDir, oldest); ok {
		return Build{Dir: dir}, nil
	}

	builder, err := createLock(ctx, filepath.Join(keyDir, lockFile), lock.Exclusive)
	if err != nil {
		return Build{}, fmt.Errorf("locking the build cache: %w", err)
	}
	defer builder.Release()
	if dir, ok := c.reuse(ctx, keyDir, oldest); ok {
		return Build{Dir: dir}, nil
	}
	prune(keyDir)

	// The first attempt may itself generate a source file, such as a version module.
	build, err := c.make(ctx, keyDir, recipe, false)
	if err == nil && build.Unsettled != "" {
		build, err = c.make(ctx, keyDir, recipe, true)
	}
	return build, err
}

// LockSource waits until no other build is working in the source directory dir.
func (c *Cache) LockSource(ctx context.Context, dir string) (release func(), err error) {
	sum := sha256.Sum256([]byte(dir))
	held, err := createLock(ctx, filepath.Join(c.root, hex.EncodeToString(sum[:])[:keyLength], lockFile), lock.Exclusive)
	return held.Release, err
}

// createLock waits for a lock whose directory may be missing, or be removed by Collect meanwhile.
func createLock(ctx context.Context, path string, mode lock.Mode) (lock.Lock, error) {
	for {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return lock.Lock{}, err
		}
		if held, err := lock.Wait(ctx, path, mode|lock.Create); !errors.Is(err, fs.ErrNotExist) {
			return held, err
		}
	}
}

// keep records a use, and lets the lease pass to the program that replaces this one.
func (c *Cache) keep(lease lock.Lock) error {
	now := c.host.Clock.Now()
	_ = os.Chtimes(lease.Path, now, now) // at worst the build is collected early and made again
	return lease.KeepAcrossExec()
}

func (c *Cache) reuse(ctx context.Context, keyDir, oldest string) (string, bool) {
	for _, dir := range buildsIn(keyDir) {
		if filepath.Base(dir) < oldest {
			break
		}
		lease, err := lock.Wait(ctx, filepath.Join(dir, leaseFile), lock.Shared)
		if err != nil {
			continue
		}
		mark, err := readMarker(dir)
		if err == nil && disk.Exists(filepath.Join(dir, canaryFile)) && disk.Exists(filepath.Join(dir, contentDir)) &&
			!disk.Exists(filepath.Join(dir, retiredFile)) && c.Inputs.Changed(ctx, mark.Inputs) == "" && c.keep(lease) == nil {
			return filepath.Join(dir, contentDir), true
		}
		lease.Release()
	}
	return "", false
}

func (c *Cache) make(ctx context.Context, keyDir string, recipe Recipe, lastAttempt bool) (build Build, err error) {
	older := buildsIn(keyDir)
	dir := filepath.Join(keyDir, idAfter(older))
	lease, err := createLock(ctx, filepath.Join(dir, leaseFile), lock.Shared)
	if err != nil {
		return Build{}, fmt.Errorf("starting a build: %w", err)
	}
	defer func() {
		if err != nil || build.Dir == "" {
			lease.Release()
			_ = os.RemoveAll(dir) // what stays has no marker, and goes later
		}
	}()

	site := &Site{Dir: filepath.Join(dir, contentDir), Scratch: filepath.Join(dir, scratchDir), Watchlist: c.Inputs.Watchlist()}
	if err := errors.Join(os.WriteFile(filepath.Join(dir, canaryFile), nil, 0o600), os.Mkdir(site.Scratch, 0o700)); err != nil {
		return Build{}, fmt.Errorf("starting a build: %w", err)
	}
	if err := recipe.Make(ctx, site); err != nil {
		return Build{}, err
	}
	changed := c.Inputs.Changed(ctx, site.Inputs())
	if err := errors.Join(ctx.Err(), os.RemoveAll(site.Scratch)); err != nil {
		return Build{}, err
	}
	if changed != "" && !lastAttempt {
		return Build{Unsettled: changed}, nil
	}
	if recipe.Refresh {
		for _, old := range older {
			if err := os.WriteFile(filepath.Join(old, retiredFile), nil, 0o600); err != nil && disk.Exists(old) {
				return Build{}, fmt.Errorf("retiring an old build: %w", err)
			}
		}
	}
	if changed == "" {
		if err := writeMarker(dir, marker{recipe.Source, site.Inputs()}); err != nil {
			return Build{}, fmt.Errorf("finishing the build: %w", err)
		}
	}
	return Build{Dir: site.Dir, Made: true, Unsettled: changed}, c.keep(lease)
}

func readMarker(dir string) (mark marker, err error) {
	data, err := os.ReadFile(filepath.Join(dir, markerFile))
	if err != nil {
		return mark, err
	}
	return mark, json.Unmarshal(data, &mark)
}

// writeMarker needs no rename: half a marker is not JSON.
func writeMarker(dir string, mark marker) error {
	data, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, markerFile), data, 0o600)
}

// buildsIn lists the builds of one key, newest first.
func buildsIn(keyDir string) []string {
	dirs := hexDirs(keyDir, idLength)
	slices.Reverse(dirs)
	return dirs
}

// hexDirs lists the directories in parent that are named as this package names them.
func hexDirs(parent string, length int) []string {
	entries, _ := os.ReadDir(parent) // a cache that cannot be read is empty
	var dirs []string
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && len(name) == length && strings.Trim(name, "0123456789abcdef") == "" {
			dirs = append(dirs, filepath.Join(parent, name))
		}
	}
	return dirs
}
