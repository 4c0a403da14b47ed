// Package cache keeps builds on disk.
//
//	builds/v1/KEY/lock             held by whoever builds KEY
//	builds/v1/KEY/ID/lease         shared by those who use this build; its mtime is the last use
//	builds/v1/KEY/ID/witness       never touched again, so a cleaner of old files takes it before any content
//	builds/v1/KEY/ID/content/      the result, made in place because environments cannot be moved
//	builds/v1/KEY/ID/build.json    written last and removed first: without it the build is never used
//	builds/v1/digests/             what package inputs remembers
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
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
)

const (
	lockFile    = "lock"
	leaseFile   = "lease"
	witnessFile = "witness"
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
	// Inputs digests the files that builds read.
	Inputs *inputs.Digester
}

// Open touches nothing on disk.
func Open(cacheDir string) (*Cache, error) {
	cacheDir, err := filepath.Abs(cacheDir)
	if err != nil {
		return nil, err
	}
	root := filepath.Join(cacheDir, "builds", "v1")
	return &Cache{root: root, Inputs: &inputs.Digester{MemoDir: filepath.Join(root, "digests"), Skip: cacheDir}}, nil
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

	builder, err := waitFor(ctx, filepath.Join(keyDir, lockFile), exclusive|create)
	if err != nil {
		return Build{}, fmt.Errorf("locking the build cache: %w", err)
	}
	defer builder.release()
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
	held, err := waitFor(ctx, filepath.Join(c.root, hex.EncodeToString(sum[:])[:keyLength], lockFile), exclusive|create)
	return held.release, err
}

func (c *Cache) reuse(ctx context.Context, keyDir, oldest string) (string, bool) {
	for _, dir := range buildsIn(keyDir) {
		if filepath.Base(dir) < oldest {
			break
		}
		lease, err := waitFor(ctx, filepath.Join(dir, leaseFile), shared)
		if err != nil {
			continue
		}
		mark, err := readMarker(dir)
		if err == nil && exists(filepath.Join(dir, witnessFile)) && exists(filepath.Join(dir, contentDir)) &&
			!exists(filepath.Join(dir, retiredFile)) && c.Inputs.Changed(ctx, mark.Inputs) == "" && lease.keep() == nil {
			return filepath.Join(dir, contentDir), true
		}
		lease.release()
	}
	return "", false
}

func (c *Cache) make(ctx context.Context, keyDir string, recipe Recipe, lastAttempt bool) (build Build, err error) {
	older := buildsIn(keyDir)
	dir := filepath.Join(keyDir, idAfter(older))
	lease, err := waitFor(ctx, filepath.Join(dir, leaseFile), shared|create)
	if err != nil {
		return Build{}, fmt.Errorf("starting a build: %w", err)
	}
	defer func() {
		if err != nil || build.Dir == "" {
			lease.release()
			_ = os.RemoveAll(dir) // what stays has no marker, and goes later
		}
	}()

	site := &Site{Dir: filepath.Join(dir, contentDir), Scratch: filepath.Join(dir, scratchDir), Watchlist: c.Inputs.Watchlist()}
	if err := errors.Join(os.WriteFile(filepath.Join(dir, witnessFile), nil, 0o600), os.Mkdir(site.Scratch, 0o700)); err != nil {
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
			if err := os.WriteFile(filepath.Join(old, retiredFile), nil, 0o600); err != nil && exists(old) {
				return Build{}, fmt.Errorf("retiring an old build: %w", err)
			}
		}
	}
	if changed == "" {
		if err := writeMarker(dir, marker{recipe.Source, site.Inputs()}); err != nil {
			return Build{}, fmt.Errorf("finishing the build: %w", err)
		}
	}
	return Build{Dir: site.Dir, Made: true, Unsettled: changed}, lease.keep()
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

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
