package inputs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/internal/marks"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// BuildDirPrefix begins the name of the directory in which setuptools is told to work.
const BuildDirPrefix = ".sparkship-build-"

var (
	// What builds and jobs leave at the top of a project.
	topLevelOutput = []string{"build", "dist", "target", "htmlcov", "logs"}

	nativeSuffixes = []string{".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90", ".f95", ".zig"}
)

// HasNativeCode reports whether a source tree holds code for a compiler.
func (d *Digester) HasNativeCode(ctx context.Context, dir string) (bool, error) {
	files, err := d.list(ctx, native, dir)
	return len(files) > 0, err
}

// list finds the files under root that count for kind, in a fixed order. Like installers, it follows links.
func (d *Digester) list(ctx context.Context, kind Kind, root string) ([]*statcache.File, error) {
	var files []*statcache.File
	var visit func(name string, parents []string) error
	visit = func(dirName string, parents []string) error {
		dir := filepath.Join(root, dirName)
		entries, err := os.ReadDir(dir)
		if dirName != "" && (errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)) {
			return nil
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if dirName != "" && kind != Installed && (dir == d.Host.CacheDir || d.isForeign(dirName, entries)) {
			return nil
		}
		for _, entry := range entries {
			if !counts(kind, dirName == "", entry) {
				continue
			}
			name := filepath.Join(dirName, entry.Name())
			path := filepath.Join(root, name)
			stat, err := statcache.Of(path)
			switch {
			case err != nil: // a dangling link, or a file that has just gone
			case stat.IsRegular():
				if kind != native || hasSuffix(name, nativeSuffixes) {
					files = append(files, &statcache.File{Path: path, Stat: stat})
				}
			case stat.IsDir() && (entry.IsDir() || !slices.ContainsFunc(parents, func(parent string) bool { return disk.SameFile(parent, path) })):
				if err := visit(name, append(parents, path)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := visit("", []string{root})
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
	return !marks.IsVersionControl(name) && !marks.IsLitter(name) && !slices.Contains([]string{".eggs", "node_modules", "nohup.out"}, name) &&
		!strings.HasPrefix(name, BuildDirPrefix) &&
		!hasSuffix(name, []string{".egg-info"}) && (!atTop || !hasSuffix(name, []string{".log"}))
}

// isForeign knows an environment, a cache, and a directory of output.
func (d *Digester) isForeign(name string, entries []fs.DirEntry) bool {
	isOutput := slices.Contains(topLevelOutput, name) || slices.Contains(d.Host.Framework.Droppings, name)
	for _, entry := range entries {
		if marks.IsEnvironmentMark(entry.Name()) || entry.Name() == "CACHEDIR.TAG" {
			return true
		}
		isOutput = isOutput && entry.Name() != "__init__.py"
	}
	return isOutput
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
			if disk.Exists(filepath.Join(dir, name, "__init__.py")) {
				names = append(names, name)
			}
		}
	}
	return names, err
}

func hasSuffix(name string, suffixes []string) bool {
	return slices.Contains(suffixes, strings.ToLower(filepath.Ext(name)))
}
