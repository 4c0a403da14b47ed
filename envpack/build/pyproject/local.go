package pyproject

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sparkship/envpack/build/pipspec"
	"sparkship/internal/disk"
	"sparkship/internal/lazy"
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

// ComputesMetadata reports whether building the project runs code of its own, or takes metadata from other files.
func (p Project) ComputesMetadata() bool {
	inOneFile := p.Backend() == "poetry" || p.Has("project") && len(p.Strings("project", "dynamic")) == 0
	return !inOneFile || p.Holds("setup.py") || p.MayCompile()
}

// Backend is the first word of the build backend's name.
func (p Project) Backend() string {
	backend, _, _ := strings.Cut(p.String("build-system", "build-backend"), ".")
	return cmp.Or(backend, "setuptools")
}

var buildsExtensions = lazy.Regexp(`ext_modules|Extension|cffi|_rust|cmake|skbuild|libraries|cmdclass|\*\*\w`)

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
