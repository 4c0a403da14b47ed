package layout

import (
	"os"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/imports"
	"sparkship/internal/disk"
)

// A searchPath holds the entries of sys.path that one job has of its own, before and after the interpreter's.
type searchPath struct {
	first, last []*root
}

// A root is a directory or a zip on a searchPath.
type root struct {
	dir string
	// name is its place in the code archive, once something has been taken from it.
	name      string
	unclaimed map[string][]os.DirEntry
	// dropped keeps the place of a root that supplies nothing more.
	dropped bool
}

func (s *searchPath) add(step imports.Step) *root {
	r := s.rootAt(disk.Resolved(step.Dir))
	r.dropped = false
	if step.Last {
		s.last = append(s.last, r)
	} else {
		s.first = slices.Insert(s.first, min(step.At, len(s.first)), r)
	}
	return r
}

func (s *searchPath) drop(dir string) { s.rootAt(disk.Resolved(dir)).dropped = true }

func (s *searchPath) rootAt(dir string) *root {
	for _, known := range slices.Concat(s.first, s.last) {
		if known.dir == dir {
			return known
		}
	}
	r := &root{dir: dir, unclaimed: map[string][]os.DirEntry{}}
	entries, _ := os.ReadDir(dir) // Python passes over what it may not list.
	for _, entry := range entries {
		module, _, _ := strings.Cut(entry.Name(), ".")
		r.unclaimed[module] = append(r.unclaimed[module], entry)
	}
	return r
}

// find returns the roots that may supply a module. As in Python, the search ends at a module or a regular package, also
// at one in the interpreter's own directories, and goes on past a part of a namespace package.
func (s *searchPath) find(module string, interpreters []string) (roots []*root) {
	for i, r := range slices.Concat(s.first, s.last) {
		if r.dropped || len(r.unclaimed[module]) == 0 || slices.Contains(roots, r) {
			continue
		}
		if i >= len(s.first) && isInAny(interpreters, module) {
			break
		}
		if roots = append(roots, r); isRegularModule(r.dir, module) {
			break
		}
	}
	return roots
}

func isRegularModule(dir, module string) bool {
	return disk.Exists(path.Join(dir, module+".py")) || disk.Exists(path.Join(dir, module, "__init__.py"))
}

func isInAny(dirs []string, module string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return isRegularModule(dir, module) })
}

// claim hands out a module's files and directories, once.
func (r *root) claim(module string) []os.DirEntry {
	entries := r.unclaimed[module]
	delete(r.unclaimed, module)
	return entries
}

func (r *root) holdsInstalled() bool {
	for _, entries := range r.unclaimed {
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".dist-info") }) {
			return true
		}
	}
	return false
}

// namesOf returns the places in the code archive of the roots that have one, in order.
func namesOf(roots []*root) (names []string) {
	for _, r := range roots {
		if r.name != "" && !slices.Contains(names, r.name) {
			names = append(names, r.name)
		}
	}
	return names
}
