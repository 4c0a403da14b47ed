package inputs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// BuildDirPrefix begins the name of the directory in which setuptools is told to work.
const BuildDirPrefix = ".sparkship-build-"

var (
	// Version control, editors and caches, at any depth.
	neverSource = []string{
		".git", ".hg", ".svn", ".idea", ".vscode", ".ipynb_checkpoints", ".DS_Store", ".tox", ".nox", ".eggs", ".pixi",
		".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".coverage", "node_modules", "nohup.out",
	}
	// What builds and Spark itself leave at the top of a project.
	topLevelOutput = []string{"build", "dist", "target", "htmlcov", "logs", "spark-warehouse", "metastore_db"}
	// A directory that holds one of these is an environment or a cache.
	foreignMarks = []string{"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}

	nativeSuffixes = []string{".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90", ".f95", ".zig"}
)

// HasNativeCode reports whether a source tree holds code for a compiler.
func (d *Digester) HasNativeCode(ctx context.Context, dir string) (bool, error) {
	files, err := d.list(ctx, native, dir)
	return len(files) > 0, err
}

// list finds the files under root that count for kind, in a fixed order. Like installers, it follows links.
func (d *Digester) list(ctx context.Context, kind Kind, root string) ([]file, error) {
	var files []file
	var visit func(name string, parents []fs.FileInfo) error
	visit = func(dirName string, parents []fs.FileInfo) error {
		dir := filepath.Join(root, dirName)
		entries, err := os.ReadDir(dir)
		if dirName != "" && (errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)) {
			return nil
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if dirName != "" && kind != Installed && (dir == d.Skip || isForeign(dirName, entries)) {
			return nil
		}
		for _, entry := range entries {
			if !counts(kind, dirName == "", entry) {
				continue
			}
			name := filepath.Join(dirName, entry.Name())
			path := filepath.Join(root, name)
			info, err := os.Stat(path)
			switch {
			case err != nil: // a dangling link, or a file that has just gone
			case info.Mode().IsRegular():
				if kind != native || hasSuffix(name, nativeSuffixes) {
					files = append(files, file{name, path, info})
				}
			case info.IsDir() && !slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
				if err := visit(name, append(parents, info)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	err = visit("", []fs.FileInfo{info})
	return files, err
}

func counts(kind Kind, atTop bool, entry fs.DirEntry) bool {
	name := entry.Name()
	switch {
	case name == "__pycache__":
		return false
	case kind == Installed:
		return true
	case kind == native && entry.Type().IsRegular():
		return hasSuffix(name, nativeSuffixes)
	}
	return !slices.Contains(neverSource, name) && !strings.HasPrefix(name, BuildDirPrefix) &&
		!hasSuffix(name, []string{".egg-info", ".swp"}) && (!atTop || !hasSuffix(name, []string{".log"}))
}

func isForeign(name string, entries []fs.DirEntry) bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return slices.Contains(names, entry.Name()) })
	}
	return has(foreignMarks...) || slices.Contains(topLevelOutput, name) && !has("__init__.py")
}

// namesIn lists what counts in dir for the kinds Entries, Packages and Subpackages.
func namesIn(kind Kind, dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		switch kind {
		case Entries:
			names = append(names, name)
		case Packages:
			if hasSuffix(name, []string{".dist-info", ".egg-info", ".egg-link"}) {
				names = append(names, name)
			}
		default:
			if _, err := os.Stat(filepath.Join(dir, name, "__init__.py")); err == nil {
				names = append(names, name)
			}
		}
	}
	return names, err
}

func hasSuffix(name string, suffixes []string) bool {
	return slices.Contains(suffixes, strings.ToLower(filepath.Ext(name)))
}
