package pyproject

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"sparkship/envpack/build/pipspec"
	"sparkship/internal/disk"
)

// Local is a dependency that lies on this host: a directory, a wheel or a source archive.
type Local struct {
	Path     string
	Editable bool
}

// Absolute resolves a path that the project's files name.
func (p Project) Absolute(path string) string { return disk.Absolute(p.Dir, path) }

// LocalDependencies lists the dependencies that the project names by path, and its workspace's members.
func (p Project) LocalDependencies() []Local {
	var locals []Local
	for _, dependency := range p.Strings("project", "dependencies") {
		dependency = strings.NewReplacer("/${PROJECT_ROOT}", p.Dir, "{root:uri}", pipspec.FileURL(p.Dir)).Replace(dependency)
		if path := pipspec.Parse(dependency).Path; path != "" {
			locals = append(locals, Local{Path: p.Absolute(path)})
		}
	}
	for _, sources := range append(p.Tables("tool", "uv", "sources"), p.Tables("tool", "poetry", "dependencies")...) {
		sources.Walk(func(source Table) {
			if path := source.String("path"); path != "" {
				locals = append(locals, Local{p.Absolute(path), source.Get("editable") == true || source.Get("develop") == true})
			}
		})
	}
	for _, member := range p.members() {
		locals = append(locals, Local{member, true})
	}
	return locals
}

func (p Project) members() []string {
	expand := func(key string) (dirs []string) {
		for _, pattern := range p.Strings("tool", "uv", "workspace", key) {
			base, rest := doublestar.SplitPattern(filepath.Clean(pattern))
			names, _ := doublestar.Glob(os.DirFS(p.Absolute(base)), rest+"/"+FileName)
			for _, name := range names {
				dirs = append(dirs, filepath.Join(p.Absolute(base), filepath.Dir(name)))
			}
		}
		return dirs
	}
	excluded := expand("exclude")
	return slices.DeleteFunc(expand("members"), func(dir string) bool { return slices.Contains(excluded, dir) })
}

// Workspace returns the root of the uv workspace that the project is a member of, or else the project itself.
func (p Project) Workspace() Project {
	for dir := filepath.Dir(p.Dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if table, err := ReadTable(filepath.Join(dir, FileName)); err == nil {
			if root := (Project{Dir: dir, Table: table}); slices.Contains(root.members(), p.Dir) {
				return root
			}
			break
		}
	}
	return p
}

var dataFileName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\w./-]*(\.(txt|in|cfg|ini|json|lock|pip)|VERSION)\b`)
})

// MetadataFiles lists the files from which a build backend may learn the project's dependencies and entry points.
func (p Project) MetadataFiles() []string {
	files := []string{p.File(FileName), p.File("setup.py"), p.File("setup.cfg")}
	if !p.Holds("setup.py") && !p.Holds("setup.cfg") && !p.Has("project", "dynamic") {
		return files
	}
	config, _ := os.ReadFile(p.File(FileName))
	for _, name := range dataFileName().FindAllString(p.Setup+"\n"+string(config), -1) {
		if p.Holds(name) {
			files = append(files, p.File(name))
		}
	}
	return slices.Concat(files, disk.Glob(p.Dir, "*requirements*.txt"), disk.Glob(p.Dir, "requirements/*"))
}

// Backend is the first word of the build backend's name.
func (p Project) Backend() string {
	backend, _, _ := strings.Cut(p.String("build-system", "build-backend"), ".")
	if backend == "" {
		return "setuptools"
	}
	return backend
}

var buildsExtensions = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`ext_modules|Extension|cffi|_rust|cmake|skbuild|libraries|cmdclass|\*\*\w`)
})

// MayCompile reports whether building the project can run a compiler.
func (p Project) MayCompile() bool {
	hooked := false
	for _, table := range p.Tables("tool", "hatch", "build") {
		table.Walk(func(inner Table) { hooked = hooked || inner.Has("hooks") })
	}
	return hooked || buildsExtensions().MatchString(p.Setup) || p.Holds("pdm_build.py") || p.Has("tool", "poetry", "build") ||
		p.Has("tool", "setuptools", "ext-modules") || p.Has("tool", "setuptools", "cmdclass") || p.Has("tool", "setuptools-rust") ||
		!slices.Contains([]string{"setuptools", "hatchling", "flit_core", "poetry", "pdm", "uv_build"}, p.Backend())
}

// CompilesPython reports whether the project turns its .py files into extensions.
func (p Project) CompilesPython() bool {
	requires := strings.Join(p.Strings("build-system", "requires"), " ")
	return strings.Contains(p.Setup+requires, "mypyc") || strings.Contains(p.Setup, "cythonize")
}
