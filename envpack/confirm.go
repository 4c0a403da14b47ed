package envpack

import (
	"context"
	"slices"
	"sync"

	"sparkship/envpack/internal/bytecode"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/statcache"
)

// scanned is what one scan found, and how to look again.
type scanned struct {
	// roots holds the directories that it started from, as they were before.
	roots   map[string]statcache.Stat
	entries []*tree.Entry
	again   func(context.Context) ([]*tree.Entry, error)
}

func statAll(paths ...string) map[string]statcache.Stat {
	stats := map[string]statcache.Stat{}
	for _, path := range paths {
		stats[path], _ = statcache.Of(path)
	}
	return stats
}

// hasMoved reports whether the stat data of an entry's source has. A link shows in its directory's.
func hasMoved(e *tree.Entry) bool {
	if e.Source.Path == "" || e.Source.Stat.IsLink() {
		return false
	}
	now, _ := statcache.Of(e.Source.Path)
	return now != e.Source.Stat
}

// confirm comes after an archive's files have been copied. It looks at those again, and once at the whole image, to
// catch an install that was under way.
func (a *Archive) confirm(ctx context.Context) error {
	for _, e := range a.entries {
		if e.Kind == tree.File && (a.Kind != Code || bytecode.IsModule(e)) && hasMoved(e) {
			if err := e.Copy(ctx, func([]byte) error { return nil }); err != nil {
				return err
			}
		}
	}
	return a.image.confirmed.do(ctx, func(ctx context.Context) error {
		for _, s := range a.image.scans {
			if err := s.confirm(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

// confirm scans again only if some file or directory has been touched, since a second tree doubles the memory.
func (s scanned) confirm(ctx context.Context) error {
	touched := slices.ContainsFunc(s.entries, hasMoved)
	for root, was := range s.roots {
		now, _ := statcache.Of(root)
		touched = touched || now != was
	}
	if !touched {
		return nil
	}
	again, err := s.again(ctx)
	if err != nil || tree.Digest(again) == tree.Digest(s.entries) {
		return err
	}
	changed := differing(fingerprints(s.entries), fingerprints(again))[0]
	for _, e := range slices.Concat(s.entries, again) {
		if e.Name == changed && e.Source.Path != "" {
			return statcache.Changed(e.Source.Path)
		}
	}
	return statcache.Changed(changed)
}

// once keeps the result of a check that several archives need. A check that was cancelled has none.
type once struct {
	mutex sync.Mutex
	done  bool
	err   error
}

func (o *once) do(ctx context.Context, check func(context.Context) error) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if !o.done {
		o.err = check(ctx)
		o.done = ctx.Err() == nil
	}
	return o.err
}
