package importcheck

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/internal/probe"
	"sparkship/internal/disk"
	"sparkship/internal/lazy"
)

// maySupply is the last look before a job is refused: could something that has run have made the module importable?
func (p *program) maySupply(f finding, known libraries) bool {
	if f.Module == "" || f.Function != "" {
		return false
	}
	// A library may put the project on the path, or teach Python a new kind of file.
	if len(f.past.libraries) > 0 && (!strings.Contains(f.Module, ".") && p.nearby(f.Module) != "" || p.hasOtherFile(f.Module)) {
		return true
	}
	if f.past.called && p.namesFileOf(f.Module) {
		return true
	}
	// A library that was only imported is judged by the file that was named; one that may have been called, by all.
	for i, library := range f.past.libraries {
		if known.extendImports(library.file) {
			return true
		}
		isPackage := library.file != "" && len(library.places) > 0
		if i < f.past.usedLibraries && isPackage && known.extendImports(library.places[0].path) {
			return true
		}
	}
	return false
}

func (p *program) ownPlaces() []place {
	return slices.DeleteFunc(slices.Clone(p.path), func(dir place) bool { return dir.origin != own && dir.origin != unseen })
}

// hasOtherFile reports whether there is a file such as NAME.pyx or NAME.ipynb where the module would be.
func (p *program) hasOtherFile(name string) bool {
	places := p.ownPlaces()
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		places, name = p.modules[name[:dot]].places, name[dot+1:]
	}
	return slices.ContainsFunc(places, func(dir place) bool { return len(p.list(dir.path)[name]) > 0 })
}

// namesFileOf reports whether the program speaks of the module's file or directory, which it may then write.
func (p *program) namesFileOf(name string) bool {
	base := name[strings.LastIndexByte(name, '.')+1:]
	for _, facts := range p.facts {
		for _, text := range facts.Strings {
			stem, _, _ := strings.Cut(filepath.Base(text), ".")
			if stem == base && (strings.Contains(text, "/") || strings.HasSuffix(text, ".so")) || strings.Contains(text, base+".py") ||
				strings.Contains(text, "*.py") || text == ".py" || strings.HasSuffix(text, "__init__.py") {
				return true
			}
		}
	}
	return false
}

// activationSetsPath reports whether activating a conda environment may add to the import path.
func activationSetsPath(python probe.Interpreter) bool {
	var files []string
	for _, prefix := range []string{python.Prefix, python.BasePrefix} {
		files = append(append(files, prefix+"/conda-meta/state"), disk.Glob(prefix, "etc/conda/*/*")...)
	}
	return slices.ContainsFunc(files, func(file string) bool {
		text, _ := os.ReadFile(file)
		return bytes.Contains(text, []byte("PYTHONPATH"))
	})
}

// libraries remembers which installed files and directories hold code that adds to what Python can import. Their
// text is searched, since parsing a large package would take seconds.
type libraries map[string]bool

var extension = lazy.Regexp(`sys\.(path|meta_path|path_hooks|modules)(\.(insert|append|extend|update|setdefault)\(|(\[.*\])? *\+?=[^=])`)

// supplyingTexts are the other ways, which a plain search finds faster than a pattern would.
var supplyingTexts = []string{"addsitedir(", "addPyFile(", "from sys import path", `"pip", "install"`, `'pip', 'install'`}

func (known libraries) extendImports(path string) bool {
	found, seen := known[path]
	if seen || path == "" {
		return found
	}
	_ = filepath.WalkDir(disk.Resolved(path), func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && entry.Name() == "tests":
			return fs.SkipDir
		case strings.HasSuffix(file, ".py"):
			text, _ := os.ReadFile(file)
			holds := func(part string) bool { return bytes.Contains(text, []byte(part)) }
			if found = slices.ContainsFunc(supplyingTexts, holds) || extension().Match(text); found {
				return fs.SkipAll
			}
		}
		return nil
	})
	known[path] = found
	return found
}
