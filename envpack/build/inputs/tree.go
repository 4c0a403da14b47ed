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

var nativeSuffixes = []string{".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90", ".f95", ".zig"}

// HasNativeCode reports whether a source tree holds code for a compiler.
func (w *Watchlist) HasNativeCode(ctx context.Context, dir string) (bool, error) {
	files, err := w.digester.list(ctx, native, dir)
	return len(files) > 0, err
}

// list finds the files under root that count for kind, in a fixed order. Like installers, it follows links.
func (d *Digester) list(ctx context.Context, kind Kind, root string) ([]*statcache.File, error) {
	var files []*statcache.File
	cacheDir := disk.Resolved(d.Host.CacheDir)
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
		if dirName != "" && kind != Installed && (dir == cacheDir || slices.ContainsFunc(entries, isForeign)) {
			return nil
		}
		inPackage := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "__init__.py" })
		for _, entry := range entries {
			if !d.counts(kind, inPackage, entry) {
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
			case kind == Repository && !entry.IsDir():
				files = append(files, &statcache.File{Path: path + " -> " + disk.Resolved(path)})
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

// counts leaves out of a source only what tools and running jobs write.
func (d *Digester) counts(kind Kind, inPackage bool, entry fs.DirEntry) bool {
	name := entry.Name()
	switch {
	case name == "__pycache__":
		return false
	case kind == Installed:
		return true
	case kind == native && entry.Type().IsRegular():
		return hasSuffix(name, nativeSuffixes)
	case marks.IsVersionControl(name) || marks.IsLitter(name) || strings.HasPrefix(name, BuildDirPrefix) || hasSuffix(name, []string{".egg-info", ".eggs"}):
		return false
	}
	return inPackage || name != "node_modules" && name != "nohup.out" && !hasSuffix(name, []string{".log"}) && !slices.Contains(d.Host.Framework.Droppings, name)
}

// isForeign knows an environment and a cache by what they hold.
func isForeign(entry fs.DirEntry) bool {
	return marks.IsEnvironmentMark(entry.Name()) || entry.Name() == "CACHEDIR.TAG"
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
			if len(disk.Glob(filepath.Join(dir, name), "*.py")) > 0 {
				names = append(names, name)
			}
		}
	}
	return names, err
}

func hasSuffix(name string, suffixes []string) bool {
	return slices.Contains(suffixes, strings.ToLower(filepath.Ext(name)))
}
