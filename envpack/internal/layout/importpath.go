package layout

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/host"
	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// An ImportPath is sys.path as it will be on a node. Its entries begin with a mark for one of the two archives.
type ImportPath struct {
	// ShippedPaths are the PYTHONPATH entries that travel.
	ShippedPaths []string
	// ScriptFirst and ScriptLast are the directories in the code archive that this job has before and after the rest.
	// The job's variable tells the hook of them, so that all jobs share one environment archive.
	ScriptFirst, ScriptLast []string
	// first and last come before and after the standard library. The hook runs the .pth files of extraSites.
	first, last, extraSites []string
	siteNames               []string // in the environment archive
	usesCode                bool
}

// pathBuilder adds the entries of an import path one by one.
type pathBuilder struct {
	Installation
	ImportPath
	*guesser
	Host host.Host
	// placed maps an entry on this host to its places on a node.
	placed map[string][]string
	slots  map[string]int
}

// addImportPath adds all that the interpreter and the script import from. activated is what activation adds to PYTHONPATH.
func addImportPath(ctx context.Context, in Installation, code *tree.Tree, r Request, activated []string) (ImportPath, error) {
	b := &pathBuilder{Installation: in, guesser: &guesser{Code: code}, Host: r.Host, placed: map[string][]string{}, slots: map[string]int{}}
	err := b.addSites(ctx)
	if err == nil {
		err = b.addEntries(ctx, activated)
	}
	if err == nil {
		err = b.addScriptModules(ctx, r.Script)
	}
	if err == nil {
		err = b.addNamedFiles(ctx)
	}
	return b.ImportPath, err
}

// addEntries adds what is no site directory, and notes the order of all.
func (b *pathBuilder) addEntries(ctx context.Context, activated []string) error {
	if err := b.addEditables(ctx, true); err != nil {
		return err
	}
	stdlibAt := max(0, slices.IndexFunc(b.Python.Path, b.isStdlib))
	if err := b.addRoots(ctx, b.Python.Path[:stdlibAt], &b.first); err != nil {
		return err
	}
	for _, entry := range slices.Concat(filepath.SplitList(b.Host.Environ.Get("PYTHONPATH")), activated) {
		// An empty entry means the working directory, but comes from `PYTHONPATH=$PYTHONPATH:x` rather than from a wish.
		// Only what the script imports from there travels.
		dir := disk.Absolute(b.Host.Dir, entry)
		if entry == "" || b.isStdlib(dir) {
			continue
		}
		if err := b.addRoots(ctx, []string{dir}, &b.first); err != nil {
			return err
		}
		if len(b.placed[disk.Resolved(dir)]) > 0 && !slices.Contains(b.ShippedPaths, entry) {
			b.ShippedPaths = append(b.ShippedPaths, entry)
		}
	}
	if err := b.addRoots(ctx, slices.DeleteFunc(slices.Clone(b.Python.Path[stdlibAt:]), b.isStdlib), &b.last); err != nil {
		return err
	}
	return b.addEditables(ctx, false)
}

func (b *pathBuilder) addRoots(ctx context.Context, entries []string, list *[]string) error {
	for _, entry := range entries {
		root := disk.Resolved(entry)
		places, seen := b.placed[root]
		if !seen && path.IsAbs(root) {
			var err error
			if places, err = b.addRoot(ctx, root); err != nil {
				return err
			}
			b.placed[root] = places
		}
		for _, place := range places {
			if !slices.Contains(b.first, place) && !slices.Contains(*list, place) {
				*list = append(*list, place)
			}
		}
	}
	return nil
}

// addRoot adds a directory or a zip that is on the import path, and returns its places on a node.
func (b *pathBuilder) addRoot(ctx context.Context, root string) ([]string, error) {
	if name, ok := b.Env.Locate(root); ok && name != "" {
		return []string{inEnv(name)}, nil
	}
	stat, err := statcache.Of(root)
	switch {
	case os.IsPermission(err) || b.Host.Framework.Owns(root):
		return nil, nil // Python passes over what it may not see
	case err != nil:
		return b.addInsideZip(ctx, root)
	case b.Env.IsHome(root):
		b.Env.Notice(fmt.Errorf("left out `%s`: it is on the import path, but a home directory is never packed; move the modules to a directory of their own", root))
		return nil, nil
	case isSiteDir(root):
		name := b.slot(path.Join(OwnDir, "path"))
		if err := b.addSite(ctx, root, name); err != nil {
			return nil, err
		}
		return append([]string{inEnv(name)}, b.placed[root]...), nil
	case slices.Contains([]string{".egg", ".whl", ".jar"}, path.Ext(root)):
		name := path.Join(b.slot(path.Join(OwnDir, "path")), path.Base(root))
		return []string{inEnv(name)}, b.Env.Mount(ctx, tree.Mount{Source: root, Name: name})
	case !stat.IsDir():
		dir, base := b.slot("path"), "modules.zip"
		return []string{path.Join(b.inCode(dir), base)}, b.Code.Adopt(ctx, tree.Mount{Source: root, Name: path.Join(dir, base)})
	}
	return b.addDirectory(ctx, root)
}

// addInsideZip serves an entry such as `deps.zip/lib`. Anything else that does not exist has no place.
func (b *pathBuilder) addInsideZip(ctx context.Context, root string) ([]string, error) {
	for file := path.Dir(root); file != "/"; file = path.Dir(file) {
		if stat, _ := statcache.Of(file); stat.IsRegular() {
			places, err := b.addRoot(ctx, disk.Resolved(file))
			return mapped(places, func(place string) string { return place + root[len(file):] }), err
		}
	}
	return nil, nil
}

// addDirectory sends what an installer put in dir, as `pip install --target` does, with the environment, and the rest as code.
func (b *pathBuilder) addDirectory(ctx context.Context, dir string) (places []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, statcache.Unreadable(dir, err)
	}
	installed, err := b.installedIn(ctx, dir, entries)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return installed[e.Name()] || b.Host.Framework.Supplies(e.Name()) })
	own, err := b.importables(dir, entries)
	if err != nil {
		return nil, err
	}
	// A project keeps its place even while it is empty, so that the environment does not depend on what it holds.
	if len(own) > 0 || len(installed) == 0 {
		name := b.slot("path")
		if path.Base(dir) == "src" {
			name += "/src" // lets `exclude` use the paths that the user knows
		}
		places = append(places, b.inCode(name))
		for _, part := range own {
			if err := b.addOwn(ctx, dir, part, name); err != nil {
				return nil, err
			}
		}
	}
	if len(installed) == 0 {
		return places, nil
	}
	name := b.slot(path.Join(OwnDir, "path"))
	return append(places, inEnv(name)), b.Env.Mount(ctx, tree.Mount{Source: dir, Name: name, Skip: func(under, base string) bool {
		return under == "" && (!installed[base] || b.Host.Framework.Supplies(base) || base == "bin")
	}})
}

// installedIn returns the names in dir that its packages' RECORD files own, and adds those packages' scripts.
func (b *pathBuilder) installedIn(ctx context.Context, dir string, entries []os.DirEntry) (map[string]bool, error) {
	installed := map[string]bool{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".dist-info") {
			continue
		}
		distInfo := path.Join(dir, entry.Name())
		roots, err := b.recordedRoots(ctx, distInfo)
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			top, _, _ := strings.Cut(strings.TrimLeft(root, "./"), "/")
			installed[root], installed[top] = true, true
		}
		if err := b.followRecord(ctx, distInfo); err != nil {
			return nil, err
		}
	}
	return installed, nil
}

// addEditables adds the metadata of editable installs, and the modules that they serve through import finders.
func (b *pathBuilder) addEditables(ctx context.Context, first bool) error {
	name, list := "editable", &b.last
	if first {
		name, list = "editable-first", &b.first
	}
	for _, editable := range b.Python.Editables {
		if editable.First != first {
			continue
		}
		if place := b.inCode(name); !slices.Contains(*list, place) {
			*list = append(*list, place)
		}
		if err := b.Code.Mount(ctx, tree.Mount{Source: editable.DistInfo, Name: path.Join(name, path.Base(editable.DistInfo))}); err != nil {
			return err
		}
		for _, module := range editable.Modules {
			if err := b.addModule(ctx, module.Source, path.Join(name, module.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// addModule takes only importable parts where a package is mapped onto the whole project.
func (b *pathBuilder) addModule(ctx context.Context, source, name string) error {
	parts := []string{""}
	if marks.IsSourceTop(source) || b.Env.IsHome(disk.Resolved(source)) {
		entries, err := os.ReadDir(source)
		if err != nil {
			return statcache.Unreadable(source, err)
		}
		if parts, err = b.importables(source, entries); err != nil {
			return err
		}
	}
	for _, part := range parts {
		if err := b.addOwn(ctx, disk.Resolved(source), part, name); err != nil {
			return err
		}
	}
	return nil
}

// inCode adds a directory to the code archive, and returns its place on a node.
func (b *pathBuilder) inCode(name string) string {
	b.usesCode = true
	b.Code.AddDir(name)
	return path.Join("@CODE@", name)
}
