package project

import (
	"cmp"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/tree"
	"sparkship/envpack/internal/workdir"
	"sparkship/internal/disk"
)

// Left is a file or a directory that stays behind.
type Left struct {
	Path   string
	Reason Reason
	Form   workdir.Form
}

// The placeholders go with the command line, where one word holds 128 KiB and may have to hold them twice.
const (
	// maxListBytes bounds an estimate of their size when compressed.
	maxListBytes = 28 << 10
	// maxSeen bounds the entries that each submit looks at in directories from which nothing travels.
	// A directory costs as much as dirWeight of them.
	maxSeen, dirWeight = 2_000, 8
)

// A lister lists what stays behind, while it has room.
type lister struct {
	*Picker
	list        []Left
	bytes, seen int
	below       []*item
}

// left lists what stays behind in the directories that exist on a node, and then as far below them as there is room.
func (p *Picker) left() ([]Left, error) {
	l := &lister{Picker: p}
	var used []*dir
	costs := map[*dir]int{}
	for _, d := range p.sortedDirs() {
		if d.used && (d.whole || p.isListed(d.path)) {
			used, costs[d] = append(used, d), cost(l.leftIn(d))
		}
	}
	slices.SortStableFunc(used, func(a, b *dir) int { return cmp.Compare(costs[a], costs[b]) })
	for _, d := range used {
		if items := l.leftIn(d); d.err != nil || !l.add(items) {
			// Python passes over a missing module without opening anything, so those come first.
			l.add(slices.DeleteFunc(items, func(it *item) bool { return !isModule(it.Name) }))
			l.list = append(l.list, Left{d.path, reasonOfAll(d), workdir.Unlisted})
		} else if !d.whole && d.self != nil && !p.holdsTaken(d) {
			l.list = append(l.list, Left{d.path, reasonOf(d.self), workdir.Dir})
		} else if len(d.items) == 0 && !d.whole && d != p.workingDir {
			l.list = append(l.list, Left{d.path, Unnamed, workdir.Dir})
		}
	}
	for ; len(l.below) > 0; l.below = l.below[1:] {
		if err := l.descend(l.below[0]); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(l.list, func(a, b Left) int { return strings.Compare(a.Path, b.Path) })
	return l.list, nil
}

func (p *Picker) isListed(source string) bool {
	return slices.ContainsFunc(p.roots, func(r *root) bool { return r.listed && disk.Within(r.path, source) })
}

func (l *lister) leftIn(d *dir) (items []*item) {
	for it := range d.all {
		if it.travels() || it.final == "" && l.ways[it.path()] != "" {
			continue
		}
		if below := l.dirs[it.path()]; it.Kind != tree.Dir || below == nil || !below.used {
			items = append(items, it)
		}
	}
	return items
}

func reasonOf(it *item) Reason { return cmp.Or(it.stays(asFound), Unnamed) }

// reasonOfAll explains a directory by the first thing that is missing from it.
func reasonOfAll(d *dir) Reason {
	for it := range d.all {
		if reason := reasonOf(it); !it.travels() && it.Kind != tree.Dir && !reason.leavesNothing() {
			return reason
		}
	}
	if d.err != nil {
		return Unreadable
	}
	return Unnamed
}

// cost estimates the compressed size of sorted names.
func cost(items []*item) (bytes int) {
	const perEntry = 5
	previous := ""
	for _, it := range items {
		if it.final.leavesNothing() {
			continue
		}
		bytes, previous = bytes+perEntry+len(it.Name)-commonPrefix(previous, it.Name), it.Name
	}
	return bytes
}

func commonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// add lists all of one directory's items, or none.
func (l *lister) add(items []*item) bool {
	bytes := cost(items)
	if l.bytes+bytes > maxListBytes {
		return false
	}
	l.bytes += bytes
	for _, it := range items {
		switch reason := reasonOf(it); {
		case it.isDir && !reason.leavesNothing():
			l.below = append(l.below, it)
		case it.isDir:
			l.list = append(l.list, Left{it.path(), reason, workdir.Dir})
		case it.size == 0 || reason == Credential && isBlankYAML(it):
			l.list = append(l.list, Left{it.path(), reason, workdir.Empty})
		default:
			l.list = append(l.list, Left{it.path(), reason, workdir.File})
		}
	}
	return true
}

// descend lists a directory from which nothing travels, or makes one placeholder of it.
func (l *lister) descend(it *item) error {
	left := Left{it.path(), reasonOf(it), workdir.Unlisted}
	// The names in a home's settings and in the neighbours of a script's directory are private, and those in / the node's own.
	if it.dir.path == "/" || it.Name[0] == '.' && l.Config.IsHome(it.dir.path) {
		left.Form = workdir.Closed
	}
	r := l.rootAt(it.dir.path)
	isNeighbour := r != nil && !r.ofCode && it.dir != l.workingDir && !l.spellsOut(it.Name)
	private := it.final != "" || left.Form == workdir.Closed || isNeighbour
	switch {
	case marks.IsEnvironment(it.path()):
		left.Reason = Environment
	case l.Host.Framework.Owns(it.path()):
		left.Reason = Litter
	case !private && l.seen < maxSeen:
		d, err := l.enter(it, maxSeen-l.seen)
		if err != nil && !errors.Is(err, tree.ErrTooMany) {
			return err
		}
		if l.seen += dirWeight + len(d.items); d.err != nil {
			left.Reason = Unreadable
		} else if err == nil && l.add(l.leftIn(d)) {
			left.Form = workdir.Dir
		}
	}
	if init := it.path() + "/__init__.py"; left.Form == workdir.Unlisted && !left.Reason.leavesNothing() && disk.Exists(init) {
		l.list = append(l.list, Left{init, left.Reason, workdir.File})
	}
	l.list = append(l.list, left)
	return nil
}

// isBlankYAML knows a file for credentials that is still as a project's template made it, with only comments.
func isBlankYAML(it *item) bool {
	const largest = 64 << 10
	if extension := path.Ext(it.Name); extension != ".yml" && extension != ".yaml" || it.size > largest {
		return false
	}
	text, err := os.ReadFile(it.path())
	return err == nil && !slices.ContainsFunc(strings.Split(string(text), "\n"), func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && line[0] != '#'
	})
}
