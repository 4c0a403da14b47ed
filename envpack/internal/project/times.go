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

// times returns the times of the newest of what a job finds on a node, by which it may choose among files. With more
// than there is room for, older is the time of the next. So that an unchanged job keeps its command line, modules and
// packages have none, and logs and a loose script's neighbours have one only if the job's source may ask.
func (p *Picker) times(left []Left) (times []workdir.Time, older int64) {
	asks := p.script == nil || slices.ContainsFunc(p.read, func(m module) bool { return m.UsesStat })
	placeholders := map[string]Left{}
	for _, l := range left {
		if !l.Reason.leavesNothing() && (asks || l.Reason != Log && l.Reason != Unnamed) {
			placeholders[l.Path] = l
		}
	}
	for _, d := range p.dirs {
		if d.whole && d.self != nil && !d.isPackage && p.rootAt(d.path) == nil {
			times = append(times, workdir.Time{Path: d.path, Nanoseconds: d.self.Source.Stat.Mtime})
		}
		for it := range d.all {
			l, isLeft := placeholders[it.path()]
			if !isLeft && (!it.travels() || it.Kind != tree.File) || isModule(it.Name) {
				continue
			}
			t := workdir.Time{Path: it.path(), Nanoseconds: it.mtime}
			if l.Form == workdir.File && l.Reason != Credential { // whose size may be that of a password
				t.Size = it.size
			}
			times = append(times, t)
		}
	}
	slices.SortFunc(times, func(a, b workdir.Time) int {
		if a.Nanoseconds != b.Nanoseconds {
			return cmp.Compare(b.Nanoseconds, a.Nanoseconds)
		}
		return strings.Compare(a.Path, b.Path)
	})
	const perEntry = 10
	bytes, previous := 0, ""
	for i, t := range times {
		if bytes, previous = bytes+perEntry+len(t.Path)-commonPrefix(previous, t.Path), t.Path; bytes > maxTimeBytes || i == maxTimes {
			return times[:i], t.Nanoseconds
		}
	}
	return times, 0
}
