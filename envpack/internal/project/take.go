package project

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/redact"
)

// The most that travels of a directory which is no package.
const (
	maxBytes   = 256 << 20
	maxEntries = 200_000
)

// How far down a namespace package may keep its first module. It bounds the search through trees of data.
const namespaceDepth = 6

// take takes a file, or a directory with what it holds, as far as the rules allow.
func (p *Picker) take(ctx context.Context, it *item, c claim) error {
	if it.takenAs >= c || it.stays(c) != "" {
		return nil
	}
	if it.takenAs = c; it.Kind == tree.Dir {
		d, err := p.enter(it, math.MaxInt)
		if err == nil {
			_, err = p.takeTree(ctx, d, c)
		}
		return err
	}
	it.taken = true
	it.dir.markUsed()
	if it.Kind == tree.Link {
		return p.takeTarget(ctx, it, c)
	}
	if c < asInstalled && path.Ext(it.Name) == ".py" && !p.inWholeProject(it.path()) {
		p.queue(it)
	}
	return nil
}

func (p *Picker) inWholeProject(source string) bool {
	return slices.ContainsFunc(p.roots, func(r *root) bool { return r.whole && disk.Within(r.path, source) })
}

// takeTree takes all that the rules allow under d. Unless d is packaged, it takes nothing if that is over the limits.
func (p *Picker) takeTree(ctx context.Context, d *dir, c claim) (fits bool, err error) {
	if d.whole && c <= asImported {
		return true, nil
	}
	dirs, err := p.gather(ctx, d, c)
	if errors.Is(err, tree.ErrTooMany) {
		return false, nil
	}
	if r := p.rootAt(d.path); r != nil && r.project {
		r.whole = err == nil
	}
	for _, d := range dirs {
		d.whole = true
		d.markUsed()
	}
	for _, d := range dirs {
		for it := range d.all {
			if it.Kind != tree.Dir && err == nil {
				err = p.take(ctx, it, c)
			}
		}
	}
	return true, err
}

// gather lists, in parallel, the directories that travel under top, and checks the limits.
func (p *Picker) gather(ctx context.Context, top *dir, c claim) (dirs []*dir, err error) {
	var mutex sync.Mutex
	var entries, bytes atomic.Int64
	bounded := c < asPackaged && !top.inPackage
	group, ctx := errgroup.WithContext(ctx)
	// More walkers than workers, because on NFS they mostly wait.
	group.SetLimit(2 * p.Config.Workers)
	var visit func(*dir) error
	visit = func(d *dir) error {
		if d.err != nil || d.isEnvironment && d.self != nil {
			return nil
		}
		mutex.Lock()
		dirs = append(dirs, d)
		mutex.Unlock()
		for it := range d.all {
			if it.stays(c) != "" {
				continue
			}
			if it.Kind == tree.File && !it.included {
				bytes.Add(it.size)
			}
			if entries.Add(1) > maxEntries && bounded || bytes.Load() > maxBytes && bounded {
				return tree.ErrTooMany
			}
			if it.Kind != tree.Dir {
				continue
			}
			descend := func() error {
				below, err := p.enter(it, math.MaxInt)
				if err != nil {
					return err
				}
				return visit(below)
			}
			if !group.TryGo(descend) {
				if err := cmp.Or(descend(), ctx.Err()); err != nil {
					return err
				}
			}
		}
		return nil
	}
	group.Go(func() error { return visit(top) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// The order decides the slots of the roots that links lead to.
	slices.SortFunc(dirs, func(a, b *dir) int { return strings.Compare(a.path, b.path) })
	return dirs, nil
}

// takeTarget takes what a link leads to, in its own place.
func (p *Picker) takeTarget(ctx context.Context, link *item, c claim) error {
	target := p.resolve(link.path())
	if link.dir.inPackage {
		c = max(c, asPackaged)
	}
	switch way := tree.Way(link.path(), target); {
	case !disk.Exists(target) || link.isDir && p.dirs[target] != nil && p.dirs[target].whole:
		return nil
	case p.isPlanted(target):
		link.final = Foreign
		return nil
	case !link.included && slices.ContainsFunc(strings.Split(way, "/"), func(base string) bool { return redact.IsSecretFile(base, true) }):
		link.final = Credential
		return nil
	case !link.isDir:
		it, err := p.itemAt(target)
		if it == nil {
			return err
		}
		it.named, it.included = it.named || link.named, it.included || link.included
		return p.take(ctx, it, c)
	case way == "" || p.isCommon(target) || !link.included && marks.IsRepository(target) && !disk.Exists(target+"/__init__.py"):
		link.final = FarLink
		return nil
	case marks.IsEnvironment(target):
		link.final = Environment
		return nil
	}
	d, err := p.open(target)
	if err != nil || d.self != nil && d.self.stays(c) != "" {
		return err
	}
	if link.included {
		c = max(c, asPackaged)
	}
	fits, err := p.takeTree(ctx, d, c)
	if !fits {
		link.final = FarLink
	}
	return err
}

// itemAt returns nil for a real path that does not exist.
func (p *Picker) itemAt(source string) (*item, error) {
	d, err := p.open(path.Dir(source))
	if err != nil {
		return nil, err
	}
	return d.find(path.Base(source)), nil
}

// takeImportables takes the modules, packages and metadata in a directory of the import path.
func (p *Picker) takeImportables(ctx context.Context, d *dir, c claim) error {
	for it := range d.all {
		isTooling := slices.Contains([]string{"setup.py", "conftest.py", "noxfile.py"}, it.Name)
		if !isTooling && !p.Host.Framework.Supplies(it.Name) {
			if err := p.takeImportable(ctx, it, c, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeImportable takes a module, a package whole, or of a namespace package the directories that hold a module.
func (p *Picker) takeImportable(ctx context.Context, it *item, c claim, depth int) error {
	switch {
	case isModule(it.Name) || isMetadata(it.Name):
		return p.take(ctx, it, c)
	case !it.isDir || !isIdentifier(it.Name) || it.final != "" || depth > namespaceDepth:
		return nil
	case disk.Exists(it.path() + "/__init__.py"):
		return p.take(ctx, it, max(c, asPackaged))
	case it.ignored && c < asInstalled && (it.dir.self == nil || !it.dir.self.ignored):
		return nil // by-products, such as `build`
	case it.Kind == tree.Link:
		if len(disk.Glob(it.path(), "*.py"))+len(disk.Glob(it.path(), "*/*.py")) == 0 {
			return nil
		}
		return p.take(ctx, it, c)
	}
	d, err := p.enter(it, math.MaxInt)
	if err == nil && slices.ContainsFunc(d.items, func(it item) bool { return isModule(it.Name) }) && !d.isEnvironment {
		if d.isPackage {
			c = max(c, asPackaged)
		}
		_, err = p.takeTree(ctx, d, c)
	}
	for it := range d.all {
		if err == nil {
			err = p.takeImportable(ctx, it, c, depth+1)
		}
	}
	return err
}
