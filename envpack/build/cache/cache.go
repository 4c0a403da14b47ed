// Package cache keeps builds on disk.
//
//	builds/v1/KEY/lock             held by whoever builds KEY
//	builds/v1/KEY/ID/lease         shared by those who use this build; its mtime is the last use
//	builds/v1/KEY/ID/canary        never touched again, so a cleaner of old files takes it before any content
//	builds/v1/KEY/ID/content/      the result, made in place because environments cannot be moved
//	builds/v1/KEY/ID/build.json    written last and removed first: without it the build is never used
//
// A finished build's content never changes. A refresh or a changed input makes another ID beside it.
package cache

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/host"
	"sparkship/internal/digest"
	"sparkship/internal/disk"
	"sparkship/internal/lock"
	"sparkship/internal/statcache"
)

const (
	lockFile   = "lock"
	leaseFile  = "lease"
	canaryFile = "canary"
	markerFile = "build.json"
	contentDir = "content"
	scratchDir = "scratch"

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
	// Update fills site.Dir with old, of which only the local packages in dirs are built again.
	// Instead it may return ErrSame or ErrStartOver.
	Update func(ctx context.Context, site *Site, old Build, dirs []string) error
}

// What Recipe.Update may find.
var (
	ErrSame      = errors.New("the packages come out as they were")
	ErrStartOver = errors.New("the whole build must be made again")
)

// Record is what is kept about a build.
type Record struct {
	Source string
	Inputs []inputs.Input
	// Lineage is the same for a build and all its updates, which hold the same versions.
	Lineage string
	// Inner is where in the content the result lies, for a tool that cannot be told where to install.
	Inner string `json:",omitempty"`
	// Parts are paths in the result without which the build is damaged.
	Parts []string
}

// Build is a finished build. It is leased until this process, and any program that replaces it, ends.
type Build struct {
	Record
	// Dir is the result. ID is the part of that path which tells the builds of one key apart.
	Dir, ID string
	// Made is false for a build that was reused.
	Made bool
	// Unsettled names an input that changed during every attempt. Such a build serves only this once.
	Unsettled string

	lease lock.Lock
}

// home is the directory that holds the build's content and its marker.
func (b Build) home() string { return filepath.Dir(b.lease.Path) }

// Ensure returns the newest build of the recipe whose inputs are unchanged, or makes one.
func (c *Cache) Ensure(ctx context.Context, recipe Recipe) (Build, error) {
	// A refresh is content with a build that began after it was asked for.
	oldest := ""
	if recipe.Refresh {
		oldest = newID()
	} else if build, ok := c.find(ctx, recipe, oldest, false); ok {
		return build, c.keep(build.lease)
	}
	build, err := c.makeIn(ctx, c.root, recipe, oldest)
	if c.isTrouble(err) && disk.MakePrivate(spareParent(), os.Lstat) == nil {
		c.host.Warning(fmt.Errorf("building `%s` in `%s`, since a cache is full or broken: %w", recipe.Source, c.spare(), err))
		build, err = c.makeIn(ctx, c.spare(), recipe, oldest)
	}
	if err != nil {
		return Build{}, err
	}
	return build, c.keep(build.lease)
}

// keep records a use, and lets the lease pass to the program that replaces this one.
func (c *Cache) keep(lease lock.Lock) error {
	now := c.host.Clock.Now()
	_ = os.Chtimes(lease.Path, now, now) // at worst the build is collected early and made again
	return lease.KeepAcrossExec()
}

// find leases the newest whole build whose inputs are unchanged. toUpdate passes over the inputs of single packages.
func (c *Cache) find(ctx context.Context, recipe Recipe, oldest string, toUpdate bool) (Build, bool) {
	for _, dir := range c.buildsOf(recipe) {
		if filepath.Base(dir) < oldest {
			break
		}
		lease, err := briefly(ctx, filepath.Join(dir, leaseFile), lock.Shared)
		if err != nil {
			continue
		}
		record, err := readMarker(dir)
		build := Build{Record: record, Dir: filepath.Join(dir, contentDir, record.Inner), ID: filepath.Base(dir), lease: lease}
		isMissing := func(part string) bool { return !disk.Exists(filepath.Join(build.Dir, part)) }
		watched := build.Inputs
		if toUpdate {
			watched = inputs.OfWhole(watched)
		}
		if err == nil && disk.Exists(filepath.Join(dir, canaryFile)) && !slices.ContainsFunc(append([]string{"."}, build.Parts...), isMissing) &&
			c.Inputs.Changed(ctx, watched) == "" {
			return build, true
		}
		lease.Release()
	}
	return Build{}, false
}

func readMarker(dir string) (record Record, err error) {
	data, err := os.ReadFile(filepath.Join(dir, markerFile))
	if err != nil {
		return record, err
	}
	return record, json.Unmarshal(data, &record)
}

func writeMarker(dir string, record Record) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return statcache.WriteFile(filepath.Join(dir, markerFile), data)
}

func nameOf(key ...string) string { return digest.Of(fmt.Appendf(nil, "%q", key)).String()[:keyLength] }

// buildsOf lists a recipe's builds, newest first.
func (c *Cache) buildsOf(recipe Recipe) (dirs []string) {
	for _, root := range c.roots() {
		dirs = append(dirs, buildsIn(filepath.Join(root, nameOf(recipe.Key...)))...)
	}
	slices.SortFunc(dirs, func(a, b string) int { return strings.Compare(filepath.Base(b), filepath.Base(a)) })
	return dirs
}

// buildsIn lists the builds in a key's directory, newest first.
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
