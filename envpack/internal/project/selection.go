package project

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/tree"
	"sparkship/envpack/internal/workdir"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// A Selection is what travels of the user's own, and what does not. Its paths are this host's.
type Selection struct {
	// Plan lays it out on a node.
	workdir.Plan
	Left []Left
	// ScriptName and DirName are the places of the script and the working directory in the code. DirName is "" where
	// that makes no difference to what the job finds, and AgainDir then stands for all such directories.
	ScriptName, DirName, AgainDir string
	// Project is the top of the project that the script or the working directory lies in, or "".
	Project string

	sent   []*item
	picker *Picker
	code   *tree.Tree
}

// Name returns the place in the code of a real path under a root.
func (s *Selection) Name(source string) string {
	r := s.picker.rootOf(source)
	if r.slot == "" {
		r.slot = strconv.Itoa(len(s.Slots) + 1)
		s.Slots = append(s.Slots, r.path)
		s.code.AddRoot(r.path, r.slot)
	}
	below, _ := disk.Below(r.path, source)
	return path.Join(r.slot, below)
}

func (p *Picker) selection(code *tree.Tree) (*Selection, error) {
	s := &Selection{picker: p, code: code}
	// Slots are numbered in the order that the roots were found in, which does not depend on their paths.
	for _, r := range p.roots {
		if d := p.dirs[r.path]; d != nil && (r.ofCode || p.holdsTaken(d)) {
			s.Name(r.path)
		}
	}
	p.settleLinks()
	var err error
	if s.Left, err = p.left(); err != nil {
		return nil, err
	}
	p.plan(s)
	for _, d := range p.sortedDirs() {
		if err := s.add(d); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (p *Picker) holdsTaken(d *dir) bool {
	for it := range d.all {
		if below := p.dirs[it.path()]; it.travels() || below != nil && below.self == it && below.used && p.holdsTaken(below) {
			return true
		}
	}
	return d.whole
}

func (it *item) travels() bool { return it.taken && it.final == "" }

// settleLinks leaves a link behind with its target.
func (p *Picker) settleLinks() {
	for _, d := range p.dirs {
		for it := range d.all {
			if it.Kind != tree.Link || !it.travels() || it.isDir {
				continue
			}
			target := disk.Resolved(it.path())
			if file := p.seenAt(target); file != nil && target != it.path() && !file.travels() {
				it.final = reasonOf(file)
			}
		}
	}
}

// add gives the code what has been taken from a directory.
func (s *Selection) add(d *dir) error {
	if !d.whole && !slices.Contains(s.picker.search, d) && !slices.ContainsFunc(d.items, func(it item) bool { return it.travels() }) {
		return nil
	}
	name := s.Name(d.path)
	s.code.AddDir(name)
	for it := range d.all {
		if d.whole && marks.IsVersionControl(it.Name) && it.final == Litter {
			s.code.AddDir(name + "/" + it.Name) // Code looks for it to find the project's top.
		}
		if !it.travels() {
			continue
		}
		source := it.path()
		s.sent = append(s.sent, it)
		if it.Name = name + "/" + it.Name; it.kept {
			it.Source = statcache.File{}
		}
		if it.Kind == tree.Link {
			target := disk.Resolved(source)
			if target == source || s.picker.rootOf(target) == nil {
				continue // It leads nowhere, and the plan has it.
			}
			it.Target = tree.Relative(name, s.Name(target))
		}
		if err := s.code.Add(&it.Entry); err != nil {
			return err
		}
	}
	return nil
}

// plan fills in all of the plan but its slots.
func (p *Picker) plan(s *Selection) {
	for _, r := range p.roots {
		switch {
		case r.whole:
			s.Projects = append(s.Projects, r.path)
		case r.path != "/":
			s.OtherRoots = append(s.OtherRoots, r.path)
		}
	}
	s.Links, s.DataLinks = map[string]string{}, map[string]string{}
	for link, target := range p.ways {
		if p.keepsLink(link) {
			s.Links[link] = target
		}
	}
	for _, left := range s.Left {
		if left.Reason == IsData {
			s.DataLinks[left.Path] = p.Data[left.Path]
		} else if !left.Reason.leavesNothing() {
			it := p.seenAt(left.Path)
			s.Placeholders = append(s.Placeholders, workdir.Placeholder{Path: left.Path, Form: left.Form, Reason: string(left.Reason), Link: it != nil && it.Kind == tree.Link})
		}
	}
	s.Times, s.Older = p.times(s.Left)
	s.Outside, s.Excluded = p.outside(), slices.DeleteFunc(slices.Clone(p.Config.Exclude), func(glob string) bool { return !path.IsAbs(glob) })
	s.ImportDirs = p.added
	if p.workingDir == nil {
		return
	}
	s.Dir, s.Project = p.workingDir.path, p.projectOf(p.workingDir.path)
	if s.AgainDir = s.Dir; p.rootOf(s.Dir).slot != "" {
		s.DirName = s.Name(s.Dir)
	}
	if p.script != nil {
		s.Script, s.ScriptName, s.Project = p.Job.Script, s.Name(p.script.path()), p.projectOf(p.script.dir.path)
		// So a job has one image from the top of its project and from cron.
		if top := p.rootOf(p.script.path()).path; s.DirName == "" || s.Dir == top {
			s.DirName, s.AgainDir = "", top
		}
	}
}

// keepsLink passes over a link that stays behind, and one that holds on a node as it is in the code.
func (p *Picker) keepsLink(link string) bool {
	it := p.seenAt(link)
	if it == nil || !it.taken || it.final != "" {
		return it == nil || it.final == ""
	}
	real := disk.Resolved(link)
	return real == link || p.rootOf(link) != p.rootOf(real)
}

// TakenOutside reports whether `include` has taken a path from around the roots, where it may be a library's data too.
func (s *Selection) TakenOutside(source string) bool {
	return slices.Contains(s.picker.takenOutside, source)
}

// Mentions reports whether the job's arguments or the strings of its modules hold a text. With no script, they may.
func (s *Selection) Mentions(text string) bool {
	holds := func(words []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, text) })
	}
	p := s.picker
	return p.script == nil || holds(p.Job.Args) || slices.ContainsFunc(p.read, func(m module) bool { return holds(m.Strings) })
}
