package tree

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"sparkship/envpack/internal/marks"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/statcache"
)

const maxEntries = 2_000_000

// charge counts the entries that have been found under source against the limit. Identify limits their bytes.
func (t *Tree) charge(source string, entries int) error {
	if t.count.Add(int64(entries)) > maxEntries {
		return hint.Errorf("leave out what the job does not need with `setting:exclude`",
			"too much to pack: more than 2 million entries, reached at `%s`", source)
	}
	return nil
}

// listing is one directory's entries, sorted, and the listings of the directories among them.
type listing struct {
	dir     string // under the mount
	entries []Entry
	below   []*listing
}

// walk reads a mount's directories in parallel.
func (t *Tree) walk(ctx context.Context, m Mount) error {
	group, ctx := errgroup.WithContext(ctx)
	// There are many more walkers than workers: on NFS they mostly wait, and on a disk one ends sooner than an idle
	// core can be woken for the next.
	group.SetLimit(8 * t.Workers)
	var visit func(*listing) error
	visit = func(l *listing) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.list(m, l); err != nil {
			return err
		}
		for _, next := range l.below {
			if !group.TryGo(func() error { return visit(next) }) {
				if err := visit(next); err != nil {
					return err
				}
			}
		}
		return nil
	}
	var top listing
	group.Go(func() error { return visit(&top) })
	if err := group.Wait(); err != nil {
		return err
	}
	// One map of the final size costs less than growing it step by step.
	if found := int(t.count.Load()); found > 2*len(t.byName) {
		roomy := make(map[string]*Entry, found+found/8)
		maps.Copy(roomy, t.byName)
		t.byName = roomy
	}
	t.gather(&top)
	return nil
}

// gather adds what a walk has listed, in an order that does not depend on which walker was quicker.
func (t *Tree) gather(l *listing) {
	for i := range l.entries {
		if e := &l.entries[i]; t.insert(e) && e.Kind == Link {
			t.links = append(t.links, e)
		}
	}
	for _, next := range l.below {
		t.gather(next)
	}
}

// list fills in one directory of a mount.
func (t *Tree) list(m Mount, l *listing) error {
	source, name := join(m.Source, l.dir), join(m.Name, l.dir)
	if m.Own && !t.Data && l.dir != "" && marks.IsEnvironment(source) {
		return nil // An environment that is kept among the sources is none of them.
	}
	exposed := t.Data && disk.IsWorldWritable(source)
	entries, err := list(source, maxEntries, func(e *Entry) bool {
		base, file := e.Name, e.Source.Path
		e.Name, e.Own = join(name, base), m.Own
		if strings.HasSuffix(file, e.Name) {
			e.Name = file[len(file)-len(e.Name):] // The two then share their memory.
		}
		return !t.leavesOut(m, l.dir, base) && !t.Exclude.Match(e.Name, file) && (!exposed || !disk.Planted(file, m.Source))
	})
	if err != nil {
		return t.explain(source, err)
	}
	l.entries = entries
	for i := range entries {
		if e := &entries[i]; e.Kind == Dir {
			l.below = append(l.below, &listing{dir: join(l.dir, path.Base(e.Name))})
		}
	}
	return t.charge(source, len(entries))
}

// explain says why the directory source could not be listed.
func (t *Tree) explain(source string, err error) error {
	switch {
	case errors.Is(err, ErrTooMany):
		return t.charge(source, maxEntries+1)
	case errors.Is(err, fs.ErrNotExist):
		return statcache.Changed(source)
	}
	return statcache.Unreadable(source, err)
}
