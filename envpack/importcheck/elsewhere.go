package importcheck

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/find"
	"sparkship/envpack/internal/marks"
	"sparkship/internal/disk"
)

// dirsSearched bounds a search that serves only a hint.
const dirsSearched = 1000

// An Elsewhere is a module of the project that an import does not reach.
type Elsewhere struct {
	// Dir must be added to the import path, unless it is "". Name is the module's full name, if it lies in a package.
	Dir, Name string
}

// nearby returns one of the usual directories of the project that holds a module although it is not on the import path.
func (p *program) nearby(name string) string {
	for _, dir := range append(find.ProjectDirs(p.dir()), p.Host.Dir) {
		for _, dir := range []string{dir, dir + "/src"} {
			if p.holds(dir, name) {
				return dir
			}
		}
	}
	return ""
}

func (p *program) holds(dir, name string) bool {
	m := p.search(name, []place{{dir, own}})
	return m != nil && (len(m.places) == 0 || holdsPython(m.places[0]))
}

func holdsPython(dir place) bool { return len(disk.Glob(dir.path, "*.py")) > 0 }

// elsewhere looks for a top-level module in all of the project, nearest to its top first.
func (p *program) elsewhere(name string) (found Elsewhere) {
	if found.Dir = p.nearby(name); found.Dir != "" {
		return found
	}
	dirs := p.projectDirs()
	at := slices.IndexFunc(dirs, func(dir string) bool { return p.holds(dir, name) })
	if at < 0 {
		return found
	}
	// A package's modules may import each other by relative names, so its directory must stay off the path.
	for found.Dir = dirs[at]; disk.Exists(found.Dir+"/__init__.py") && found.Dir != dirs[0]; found.Dir = filepath.Dir(found.Dir) {
		name = filepath.Base(found.Dir) + "." + name
		found.Name = name
	}
	if slices.Contains(p.path, place{found.Dir, own}) {
		found.Dir = ""
	}
	return found
}

func (p *program) projectDirs() []string {
	if p.project != nil {
		return p.project
	}
	above := find.ProjectDirs(p.dir())
	p.project = []string{disk.Resolved(above[len(above)-1])}
	for i := 0; i < len(p.project); i++ {
		for _, name := range subdirectories(p.project[i]) {
			dir := filepath.Join(p.project[i], name)
			if len(p.project) < dirsSearched && !strings.HasPrefix(name, ".") && name != "node_modules" && name != "__pycache__" &&
				!marks.IsEnvironment(dir) && !disk.Planted(dir, p.Script) {
				p.project = append(p.project, dir)
			}
		}
	}
	return p.project
}

// subdirectories passes over links.
func subdirectories(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}
