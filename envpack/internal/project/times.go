package project

import (
	"cmp"
	"slices"
	"strings"

	"sparkship/envpack/internal/tree"
	"sparkship/envpack/internal/workdir"
)

// Times are no part of an image, so they go with the command line, within these bounds.
const maxTimes, maxTimeBytes = 1_000, 12 << 10

// times returns the times of the newest of what travels, by which a job may choose among files. Modules and their
// packages have none, so that running one leaves the command line as it is. With more than there is room for, older
// is the time of the next.
func (p *Picker) times() (times []workdir.Time, older int64) {
	for _, d := range p.dirs {
		if d.whole && d.self != nil && !d.isPackage && p.rootAt(d.path) == nil {
			times = append(times, workdir.Time{Path: d.path, Nanoseconds: d.self.Source.Stat.Mtime})
		}
		for it := range d.all {
			if it.travels() && it.Kind == tree.File && !isModule(it.Name) {
				times = append(times, workdir.Time{Path: it.path(), Nanoseconds: it.Source.Stat.Mtime})
			}
		}
	}
	slices.SortFunc(times, func(a, b workdir.Time) int {
		if a.Nanoseconds != b.Nanoseconds {
			return cmp.Compare(b.Nanoseconds, a.Nanoseconds)
		}
		return strings.Compare(a.Path, b.Path)
	})
	const perEntry = 8
	bytes, previous := 0, ""
	for i, t := range times {
		if bytes, previous = bytes+perEntry+len(t.Path)-commonPrefix(previous, t.Path), t.Path; bytes > maxTimeBytes || i == maxTimes {
			return times[:i], t.Nanoseconds
		}
	}
	return times, 0
}
