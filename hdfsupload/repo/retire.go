package repo

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"
)

// retire is the only way in which a published directory goes. It marks each entry, looks at it again, and removes it
// if it is still doomed and no other host is removing it. From those that stay it drops outdated marks of use.
func (r *Repo) retire(ctx context.Context, entries []entry, doomed func(entry) bool) (removed []entry, err error) {
	if len(entries) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	var paths, dirs, marks []string
	for _, e := range entries {
		paths = append(paths, path.Dir(path.Dir(e.dir)), path.Dir(e.dir), e.dir)
		dirs, marks = append(dirs, e.dir), append(marks, path.Join(e.dir, removalPrefix+r.Leases.Host))
	}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.Public }) {
		dirs = append(dirs, r.Root)
	}
	defer func() { r.cleanUp(ctx, marks) }()
	markErr := r.markRemovals(ctx, entries, marks, doomed)
	v, err := r.look(ctx, slices.Compact(slices.Sorted(slices.Values(paths))), dirs)
	if err != nil {
		return nil, err
	}

	var garbage []string
	for i, before := range entries {
		e := v.entry(before.dir, before.Digest)
		_, exists := v.seen[e.dir]
		_, marked := v.seen[marks[i]]
		switch {
		case !exists || r.byOthers(e.removals, removalLifetime):
		case !marked:
			err = cmp.Or(err, markErr)
		case doomed(e):
			removed, garbage = append(removed, before), append(garbage, e.dir)
			for _, use := range e.uses {
				if path.Dir(use.path) == r.Root {
					garbage = append(garbage, use.path)
				}
			}
		default:
			garbage = append(garbage, e.outdatedUses()...)
		}
	}
	if len(garbage) > 0 {
		if err := r.FS.Remove(ctx, garbage); err != nil {
			return nil, err
		}
	}
	marks = slices.DeleteFunc(marks, func(mark string) bool { return slices.Contains(garbage, path.Dir(mark)) })
	return removed, err
}

// markRemovals makes room if it must: a full name quota is just when an archive has to go.
func (r *Repo) markRemovals(ctx context.Context, entries []entry, marks []string, doomed func(entry) bool) error {
	err := r.FS.Touch(ctx, marks)
	if err == nil {
		return nil
	}
	var dispensable, needed []string
	for i, e := range entries {
		if doomed(e) {
			dispensable, needed = append(dispensable, e.sourceMarks...), append(needed, marks[i])
		}
	}
	if len(dispensable) == 0 || r.FS.Remove(ctx, dispensable) != nil {
		return err
	}
	return cmp.Or(r.FS.Touch(ctx, needed), err)
}

// outdatedUses returns the marks that neither protect the archive nor date its last use.
func (e entry) outdatedUses() (paths []string) {
	for _, use := range e.uses {
		if time.Since(use.time) > Grace && use.time.Before(e.LastUsed) {
			paths = append(paths, use.path)
		}
	}
	return paths
}
