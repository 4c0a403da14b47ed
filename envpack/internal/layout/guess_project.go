package layout

import (
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"sparkship/envpack/internal/gitignore"
	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// A guesser picks the user's own files that a job may need. It is in the files named guess_*.
type guesser struct {
	Code *tree.Tree
	git  gitignore.Rules
}

// Unless a module lies directly in them, these directories are a project's by-products, which nothing imports.
var byProducts = []string{"build", "dist", "node_modules", "htmlcov", "__pypackages__"}

// Without an `__init__.py`, these hold data that is not a package's, whatever scripts lie among it.
var dataPlaces = []string{
	"data", "datasets", "input", "inputs", "output", "outputs", "results", "artifacts", "logs", "tmp", "mlruns",
	"secrets", "credentials", "docs", "doc", "examples", "notebooks", "scripts", "test", "tests", "benchmarks",
}

// How far down a namespace package may keep its first module. It bounds the search through trees of data.
const namespaceDepth = 6

// importables returns the paths under an import root that travel: modules, packages with their data, and metadata.
func (g *guesser) importables(root string, entries []os.DirEntry) (parts []string, err error) {
	for _, entry := range entries {
		switch base := entry.Name(); {
		case base == "setup.py" || base == "conftest.py" || base == "noxfile.py":
		case strings.HasSuffix(base, ".egg-info") || strings.HasSuffix(base, ".dist-info") || strings.HasSuffix(base, ".libs"):
			parts = append(parts, base)
		default:
			found, err := g.importablesAt(root, base, entry, 0)
			if err != nil {
				return nil, err
			}
			// All that lies in `src` is meant to be installed, so a namespace package there keeps its data.
			if len(found) > 0 && path.Base(root) == "src" {
				found = []string{base}
			}
			parts = append(parts, found...)
		}
	}
	return parts, nil
}

func (g *guesser) importablesAt(root, part string, entry os.DirEntry, depth int) (parts []string, err error) {
	base, dir := entry.Name(), path.Join(root, part)
	if isModule(base) {
		return []string{part}, nil
	}
	if entry.Type().IsRegular() || !isIdentifier(base) || depth > namespaceDepth || g.Code.Exclude.Match(part, dir) {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	if os.IsPermission(err) && disk.Exists(path.Join(dir, "__init__.py")) {
		return nil, statcache.Unreadable(dir, err)
	}
	has := func(test func(string) bool) bool {
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return test(e.Name()) })
	}
	top, _, _ := strings.Cut(part, "/")
	switch {
	case has(func(name string) bool { return strings.HasPrefix(name, "__init__.") && isModule(name) }):
		return []string{part}, nil
	case depth == 0 && slices.Contains(byProducts, base) && !has(isModule) || has(marks.IsEnvironmentMark):
		return nil, nil
	case has(isModule) && !slices.Contains(dataPlaces, top) && !marks.IsSourceTop(dir):
		return []string{part}, nil
	}
	for _, entry := range entries {
		found, err := g.importablesAt(root, path.Join(part, entry.Name()), entry, depth+1)
		if err != nil {
			return nil, err
		}
		parts = append(parts, found...)
	}
	return parts, nil
}

// isModule also takes names that only importlib can load, such as `01-load.py`.
func isModule(base string) bool {
	extension := path.Ext(base)
	return base[0] != '.' && (extension == ".py" || extension == ".pyc" || extension == ".so")
}

func isIdentifier(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) &&
		name != "__pycache__"
}
