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

// times returns the times of the newest of what a job finds on a node, by which it may choose among files. Modules and
// their packages have none, so that editing or running one leaves the command line as it is. With more than there is
// room for, older is a time before all of those.
func (p *Picker) times(left []Left) (times []workdir.Time, older int64) {
	placeholders := make(map[string]bool, len(left))
	for _, l := range left {
		placeholders[l.Path] = !l.Reason.leavesNothing()
	}
	for _, d := range p.dirs {
		for it := range d.all {
			onNode := it.travels() || placeholders[it.path()]
			if below := p.dirs[it.path()]; it.Kind == tree.Dir && below != nil {
				onNode = (onNode || below.used) && !below.isPackage && p.rootAt(below.path) == nil
			}
			if onNode && it.Kind != tree.Link && !isModule(it.Name) {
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
