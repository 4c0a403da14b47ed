package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sparkship/envpack/build/inputs"
	"sparkship/internal/disk"
	"sparkship/internal/lock"
)

// Site is a build in progress.
type Site struct {
	// Dir does not exist yet; a recipe may set it to a directory inside. Scratch does, and is removed afterwards.
	Dir, Scratch, ID string
	// IsSpare says that a cache has failed, so installers should not use theirs either.
	IsSpare bool
	*inputs.Watchlist
	// Parts go into the build's Record.
	Parts []string

	cache *Cache
	root  string
}

// makeIn updates a build or makes a new one under root, unless another submit has done so meanwhile.
func (c *Cache) makeIn(ctx context.Context, root string, recipe Recipe, oldest string) (Build, error) {
	keyDir := filepath.Join(root, nameOf(recipe.Key...))
	release, err := c.takeTurn(ctx, keyDir, recipe.Source)
	if err != nil {
		return Build{}, fmt.Errorf("locking the build cache: %w", err)
	}
	defer release()
	if build, ok := c.find(ctx, recipe, oldest, false); ok {
		return build, nil
	}
	old, ok := c.find(ctx, recipe, oldest, true)
	prune(keyDir)
	build, err := Build{}, ErrStartOver
	if ok {
		build, err = c.update(ctx, root, recipe, old)
	}
	if errors.Is(err, ErrStartOver) {
		build, err = c.make(ctx, root, recipe)
	}
	// A backend may have generated a source file, such as a version module, and some inputs are known only now.
	if err == nil && build.Unsettled == "" && c.Inputs.Changed(ctx, build.Inputs) != "" {
		made := build.Made
		if build, err = c.update(ctx, root, recipe, build); errors.Is(err, ErrStartOver) {
			build, err = c.make(ctx, root, recipe)
		}
		build.Made = build.Made || made
	}
	return build, err
}

// make builds from nothing, and once more if an input changes meanwhile.
func (c *Cache) make(ctx context.Context, root string, recipe Recipe) (Build, error) {
	older := c.buildsOf(recipe)
	build, err := c.fill(ctx, root, recipe, Record{}, recipe.Make)
	if err == nil && build.Unsettled != "" {
		discard(build)
		build, err = c.fill(ctx, root, recipe, Record{}, recipe.Make)
	}
	if err == nil && recipe.Refresh {
		for _, old := range older { // a removal works on a full disk too
			if err := os.Remove(filepath.Join(old, markerFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return Build{}, fmt.Errorf("retiring an old build: %w", err)
			}
		}
	}
	return build, err
}

// update builds the packages of old whose sources have changed. It takes over old's lease.
func (c *Cache) update(ctx context.Context, root string, recipe Recipe, old Build) (Build, error) {
	record := old.Record
	watched, dirs, err := c.Inputs.Renew(ctx, old.Inputs)
	if record.Inputs = watched; err != nil || recipe.Update == nil {
		old.lease.Release()
		return Build{}, cmp.Or(ctx.Err(), ErrStartOver)
	}
	build, err := c.fill(ctx, root, recipe, record, func(ctx context.Context, site *Site) error {
		defer func() { record.Inputs = site.Inputs() }()
		return recipe.Update(ctx, site, old, dirs)
	})
	if errors.Is(err, ErrSame) {
		old.Record = record
		_ = writeMarker(old.home(), record) // at worst the next submit finds the same
		return old, nil
	}
	old.lease.Release()
	return build, err
}

// fill has work make a new build, which starts with what record says.
func (c *Cache) fill(ctx context.Context, root string, recipe Recipe, record Record, work func(context.Context, *Site) error) (_ Build, err error) {
	dir := filepath.Join(root, nameOf(recipe.Key...), idAfter(c.buildsOf(recipe)))
	content := filepath.Join(dir, contentDir)
	build := Build{ID: filepath.Base(dir), Made: true}
	if build.lease, err = createLock(ctx, filepath.Join(dir, leaseFile), lock.Shared); err != nil {
		return Build{}, fmt.Errorf("starting a build: %w", err)
	}
	defer func() {
		if err != nil {
			discard(build)
		}
	}()
	site := &Site{
		Dir: filepath.Join(content, record.Inner), Scratch: filepath.Join(dir, scratchDir), ID: build.ID, IsSpare: root != c.root,
		Watchlist: c.Inputs.Watchlist(record.Inputs), cache: c, root: root,
	}
	if err := errors.Join(os.WriteFile(filepath.Join(dir, canaryFile), nil, 0o600), os.Mkdir(site.Scratch, 0o700)); err != nil {
		return Build{}, fmt.Errorf("starting a build: %w", err)
	}
	if err := work(ctx, site); err != nil {
		return Build{}, err
	}
	inner, _ := disk.Below(content, site.Dir)
	build.Dir, build.Record = site.Dir, Record{recipe.Source, site.Inputs(), cmp.Or(record.Lineage, dir), inner, site.Parts}
	build.Unsettled = c.Inputs.Changed(ctx, inputs.OfWhole(build.Inputs))
	if err := errors.Join(ctx.Err(), os.RemoveAll(site.Scratch)); err != nil {
		return Build{}, err
	}
	if build.Unsettled == "" {
		if err := writeMarker(dir, build.Record); err != nil {
			return Build{}, fmt.Errorf("finishing the build: %w", err)
		}
	}
	return build, nil
}

func discard(build Build) {
	build.lease.Release()
	_ = os.RemoveAll(build.home()) // what stays has no marker, and goes later
}
