package project

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"sort"
	"strings"
	"syscall"

	"sparkship/envpack/internal/ignore"
	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// A dir is a directory that has been listed.
type dir struct {
	// name leads here from a root, and is what globs are matched against.
	path, name string
	// self is nil for a root.
	self  *item
	items []item
	rules *ignore.Rules
	// err says why it cannot be listed.
	err error

	isPackage, inPackage, isEnvironment bool
	// used means that it exists on a node, and whole that all of it has been taken that the rules allow.
	used, whole bool
}

// An item is an entry of a dir. Its Name is its base name until it joins the code.
type item struct {
	tree.Entry
	dir *dir
	// isDir, size and mtime look through a link.
	isDir       bool
	size, mtime int64
	traits
	// kept means that Text holds its content.
	taken, queued, kept bool
	// takenAs is the strongest claim that has been tried on it.
	takenAs claim
}

func (it *item) path() string { return it.Source.Path }

func (d *dir) find(base string) *item {
	if from := d.from(base); len(from) > 0 && from[0].Name == base {
		return &from[0]
	}
	return nil
}

// seenAt returns the item at a real path, or nil if no directory that has been listed holds it.
func (p *Picker) seenAt(source string) *item {
	if d := p.dirs[path.Dir(source)]; d != nil {
		return d.find(path.Base(source))
	}
	return nil
}

// from returns the items whose names do not sort before base.
func (d *dir) from(base string) []item {
	at := sort.Search(len(d.items), func(i int) bool { return d.items[i].Name >= base })
	return d.items[at:]
}

func (d *dir) all(yield func(*item) bool) {
	for i := range d.items {
		if !yield(&d.items[i]) {
			return
		}
	}
}

// use opens a directory that must exist on a node.
func (p *Picker) use(source string) (*dir, error) {
	d, err := p.open(source)
	if err == nil {
		d.markUsed()
	}
	return d, err
}

func (d *dir) markUsed() {
	for ; !d.used; d = d.self.dir {
		if d.used = true; d.self == nil {
			return
		}
	}
}

// open lists a real directory. One that lies under no root becomes one.
func (p *Picker) open(source string) (*dir, error) {
	if d := p.dirs[source]; d != nil {
		return d, nil
	}
	if p.rootAt(source) == nil && p.rootOf(source) != nil {
		parent, err := p.open(path.Dir(source))
		if err != nil {
			return nil, err
		}
		if it := parent.find(path.Base(source)); it != nil {
			return p.enter(it, math.MaxInt)
		}
	}
	p.addRoot(source)
	d := &dir{path: source}
	if path.Base(source) == "src" {
		d.name = "src" // lets globs use the paths that the user knows
	}
	return d, p.list(d, math.MaxInt)
}

// enter lists the directory that an item is, unless that has more than limit entries. Goroutines may enter different items at once.
func (p *Picker) enter(it *item, limit int) (*dir, error) {
	p.mutex.Lock()
	d := p.dirs[it.path()]
	p.mutex.Unlock()
	if d != nil {
		return d, nil
	}
	d = &dir{path: it.path(), name: path.Join(it.dir.name, it.Name), self: it}
	return d, p.list(d, limit)
}

func (p *Picker) list(d *dir, limit int) error {
	entries, err := tree.List(d.path, limit)
	switch {
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		d.err = err
	case errors.Is(err, tree.ErrTooMany):
		return err
	case err != nil:
		return statcache.Unreadable(d.path, err)
	}
	d.items = make([]item, len(entries))
	for i, e := range entries {
		it := &d.items[i]
		it.Entry, it.dir = e, d
		stat := e.Source.Stat
		if e.Kind == tree.Link {
			stat, _ = statcache.Of(e.Source.Path)
		}
		it.Own, it.isDir, it.size, it.mtime = true, stat.IsDir(), stat.Size, stat.Mtime
		d.isPackage = d.isPackage || strings.HasPrefix(e.Name, "__init__.") && isModule(e.Name)
		d.isEnvironment = d.isEnvironment || marks.IsEnvironmentMark(e.Name)
	}
	if d.self == nil {
		d.rules = ignore.Open(d.path, p.Host.Environ).Own()
		d.inPackage = d.isPackage && !p.isTop(d.path) && !marks.HasProjectFile(d.path)
	} else {
		d.rules = d.self.dir.rules.Enter(d.self.Name, d.find(".gitignore") != nil)
		d.inPackage = d.isPackage || d.self.dir.inPackage
	}
	exposed := disk.IsWorldWritable(d.path)
	for it := range d.all {
		it.traits = p.traitsOf(it, exposed)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.dirs[d.path] = d
	return nil
}

// sortedDirs returns every directory that has been listed, in a fixed order.
func (p *Picker) sortedDirs() []*dir {
	return slices.SortedFunc(maps.Values(p.dirs), func(a, b *dir) int { return strings.Compare(a.path, b.path) })
}
