package project

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/fault"
	"sparkship/envpack/internal/marks"
	"sparkship/internal/disk"
)

// A root is a directory under which files keep their shape.
type root struct {
	path string
	// ofCode is set where the job's code comes from, and listed where what stays behind leaves placeholders.
	ofCode, listed bool
	// project is set for the top of a project, and whole if that is within the limits.
	project, whole bool
	// slot is its directory in the code, once it has one.
	slot string
}

func (p *Picker) addRoot(dir string) *root {
	if r := p.rootAt(dir); r != nil {
		return r
	}
	p.roots = append(p.roots, &root{path: dir})
	return p.roots[len(p.roots)-1]
}

func (p *Picker) rootAt(dir string) *root {
	if at := slices.IndexFunc(p.roots, func(r *root) bool { return r.path == dir }); at >= 0 {
		return p.roots[at]
	}
	return nil
}

// rootOf returns the root that gives a path its name: the outermost, and one of code before any other, so that names
// do not depend on where the user stands.
func (p *Picker) rootOf(source string) (found *root) {
	for _, r := range p.roots {
		if disk.Within(r.path, source) && (found == nil || r.ofCode && !found.ofCode || r.ofCode == found.ofCode && len(r.path) < len(found.path)) {
			found = r
		}
	}
	return found
}

func (p *Picker) holdsRoot(dir string) bool {
	return slices.ContainsFunc(p.roots, func(r *root) bool { return disk.Within(dir, r.path) })
}

func (p *Picker) holdsCode(dir string) bool {
	return slices.ContainsFunc(p.roots, func(r *root) bool { return r.ofCode && disk.Within(dir, r.path) })
}

// addCodeDir makes a root of a directory that code comes from, and takes its project. installed names those of its
// entries that travel with the environment.
func (p *Picker) addCodeDir(ctx context.Context, source string, installed map[string]bool) (*dir, error) {
	top := p.projectOf(source)
	r := p.addRoot(cmp.Or(top, source))
	r.ofCode, r.listed = true, true
	d, err := p.use(source)
	if err != nil {
		return nil, err
	}
	for name := range installed {
		if it := d.find(name); it != nil {
			it.taken, it.final = false, Installed
		}
	}
	if top == "" || r.project {
		return d, nil
	}
	r.project = true
	all, err := p.open(top)
	if err != nil {
		return nil, err
	}
	if r.whole, err = p.takeTree(ctx, all, asFound); err == nil && !r.whole {
		p.Config.Notice(fault.New(fault.ProjectTooLarge,
			"the project `%s` is over 256 MiB or 200,000 entries, so only what the job imports and names travels", top))
	}
	return d, err
}

// projectOf returns the repository that holds a directory, or else the topmost directory above it with a project's file.
func (p *Picker) projectOf(source string) (top string) {
	below := ""
	for dir := range disk.Upward(source) {
		if p.Config.IsHome(dir) || below != "" && marks.IsEnvironment(dir) && marks.IsEnvironmentPart(below) || slices.Contains(p.Job.Never, dir) {
			break
		}
		switch below = path.Base(dir); {
		case disk.IsWorldWritable(dir):
		case marks.IsRepository(dir):
			return dir
		case marks.HasProjectFile(dir):
			top = dir
		}
	}
	return top
}

// isCommon knows the directories that hold much that is no one job's.
func (p *Picker) isCommon(dir string) bool { return p.Config.IsHome(dir) || disk.IsWorldWritable(dir) }

func (p *Picker) isTop(dir string) bool { return p.isCommon(dir) || marks.IsSourceTop(dir) }

// isPlanted reports whether the way to source passes something that another user left in a common directory.
func (p *Picker) isPlanted(source string) bool {
	for step := range disk.Upward(source) {
		if disk.Planted(step, p.Job.Script) {
			return true
		}
	}
	return false
}

// resolve returns where an absolute path leads, and notes the links on the way, which a node needs too.
func (p *Picker) resolve(source string) string {
	const maxLinks = 40
	at, rest := "/", strings.Split(source, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			at = next
			continue
		}
		links++
		p.ways[next] = disk.Absolute(at, target)
		if rest = append(strings.Split(target, "/"), rest...); path.IsAbs(target) {
			at = "/"
		}
	}
	return at
}
