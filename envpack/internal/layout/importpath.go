package layout

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/internal/environ"
	"sparkship/envpack/internal/fault"
	"sparkship/envpack/internal/statcache"
	"sparkship/envpack/internal/tree"
)

// addImportPath adds what else the interpreter imports from, and notes the order in which it does.
func (p *planner) addImportPath(ctx context.Context) error {
	if err := p.addEditables(ctx, true); err != nil {
		return err
	}
	stdlibAt := max(0, slices.IndexFunc(p.Python.Path, p.isStdlib))
	if err := p.addRoots(ctx, p.Python.Path[:stdlibAt], &p.startup.first); err != nil {
		return err
	}
	for _, entry := range slices.Concat(filepath.SplitList(environ.Get(p.Environ, "PYTHONPATH")), p.activation.PythonPath) {
		// An empty entry means the working directory, but comes from `PYTHONPATH=$PYTHONPATH:x` rather than from a wish.
		// Only what the script imports from there travels.
		dir, err := filepath.Abs(entry)
		if entry == "" || err != nil || p.isStdlib(dir) {
			continue
		}
		if err := p.addRoots(ctx, []string{dir}, &p.startup.first); err != nil {
			return err
		}
		if len(p.placed[resolved(dir)]) > 0 && !slices.Contains(p.ShippedPaths, entry) {
			p.ShippedPaths = append(p.ShippedPaths, entry)
		}
	}
	if err := p.addRoots(ctx, slices.DeleteFunc(slices.Clone(p.Python.Path[stdlibAt:]), p.isStdlib), &p.startup.last); err != nil {
		return err
	}
	return p.addEditables(ctx, false)
}

func (p *planner) addRoots(ctx context.Context, entries []string, list *[]string) error {
	for _, entry := range entries {
		root := resolved(entry)
		places, seen := p.placed[root]
		if !seen && path.IsAbs(root) {
			var err error
			if places, err = p.addRoot(ctx, root); err != nil {
				return err
			}
			p.placed[root] = places
		}
		for _, place := range places {
			if !slices.Contains(p.startup.first, place) && !slices.Contains(*list, place) {
				*list = append(*list, place)
			}
		}
	}
	return nil
}

// addRoot adds a directory or a zip that is on the import path, and returns its places on a node.
func (p *planner) addRoot(ctx context.Context, root string) ([]string, error) {
	if name, ok := p.Env.Locate(root); ok && name != "" {
		return []string{inEnv(name)}, nil
	}
	stat, err := statcache.Of(root)
	switch {
	case os.IsPermission(err) || p.isSparkDistribution(root):
		return nil, nil // Python passes over what it may not see
	case err != nil:
		return p.addInsideZip(ctx, root)
	case p.Config.IsHome(root):
		p.Config.Notice("left out `%s`: it is on the import path, but a home directory is never packed; move the modules to a directory of their own", root)
		return nil, nil
	case isSiteDir(root):
		name := p.slot(path.Join(OwnDir, "path"))
		if err := p.addSite(ctx, root, name); err != nil {
			return nil, err
		}
		return append([]string{inEnv(name)}, p.placed[root]...), nil
	case slices.Contains([]string{".egg", ".whl", ".jar"}, path.Ext(root)):
		name := path.Join(p.slot(path.Join(OwnDir, "path")), path.Base(root))
		return []string{inEnv(name)}, p.Env.Mount(ctx, tree.Mount{Source: root, Name: name})
	case !stat.IsDir():
		dir, base := p.slot("path"), "modules.zip"
		return []string{path.Join(p.inCode(dir), base)}, p.Code.Adopt(ctx, tree.Mount{Source: root, Name: path.Join(dir, base)})
	}
	return p.addDirectory(ctx, root)
}

// addInsideZip serves an entry such as `deps.zip/lib`. Anything else that does not exist has no place.
func (p *planner) addInsideZip(ctx context.Context, root string) ([]string, error) {
	for file := path.Dir(root); file != "/"; file = path.Dir(file) {
		if stat, _ := statcache.Of(file); stat.IsRegular() {
			places, err := p.addRoot(ctx, resolved(file))
			return mapped(places, func(place string) string { return place + root[len(file):] }), err
		}
	}
	return nil, nil
}

func (p *planner) isSparkDistribution(root string) bool {
	home := environ.Get(p.Environ, "SPARK_HOME")
	return isSparks(path.Base(root)) && (path.Ext(root) != "" || exists(path.Join(root, "jars"))) ||
		exists(path.Join(root, "lib/pyspark.zip")) ||
		home != "" && (tree.Within(resolved(path.Join(home, "python")), root) || tree.Within(resolved(path.Join(home, "jars")), root))
}

// addDirectory sends what an installer put in dir, as `pip install --target` does, with the environment, and the rest as code.
func (p *planner) addDirectory(ctx context.Context, dir string) (places []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fault.Unreadable(dir, err)
	}
	installed, err := p.installedIn(ctx, dir, entries)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return installed[e.Name()] || isSparks(e.Name()) })
	own, err := p.importables(dir, entries)
	if err != nil {
		return nil, err
	}
	// A project keeps its place even while it is empty, so that the environment does not depend on what it holds.
	if len(own) > 0 || len(installed) == 0 {
		name := p.slot("path")
		if path.Base(dir) == "src" {
			name += "/src" // lets `exclude` use the paths that the user knows
		}
		places = append(places, p.inCode(name))
		for _, part := range own {
			if err := p.addOwn(ctx, dir, part, name); err != nil {
				return nil, err
			}
		}
	}
	if len(installed) == 0 {
		return places, nil
	}
	name := p.slot(path.Join(OwnDir, "path"))
	return append(places, inEnv(name)), p.Env.Mount(ctx, tree.Mount{Source: dir, Name: name, Skip: func(under, base string) bool {
		return under == "" && (!installed[base] || isSparks(base) || base == "bin")
	}})
}

// installedIn returns the names in dir that its packages' RECORD files own, and adds those packages' scripts.
func (p *planner) installedIn(ctx context.Context, dir string, entries []os.DirEntry) (map[string]bool, error) {
	installed := map[string]bool{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".dist-info") {
			continue
		}
		distInfo := path.Join(dir, entry.Name())
		roots, err := p.recordedRoots(ctx, distInfo)
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			top, _, _ := strings.Cut(strings.TrimLeft(root, "./"), "/")
			installed[root], installed[top] = true, true
		}
		if err := p.followRecord(ctx, distInfo); err != nil {
			return nil, err
		}
	}
	return installed, nil
}

// addEditables adds the metadata of editable installs, and the modules that they serve through import finders.
func (p *planner) addEditables(ctx context.Context, first bool) error {
	name, list := "editable", &p.startup.last
	if first {
		name, list = "editable-first", &p.startup.first
	}
	for _, editable := range p.Python.Editables {
		if editable.First != first {
			continue
		}
		if place := p.inCode(name); !slices.Contains(*list, place) {
			*list = append(*list, place)
		}
		if err := p.Code.Mount(ctx, tree.Mount{Source: editable.DistInfo, Name: path.Join(name, path.Base(editable.DistInfo))}); err != nil {
			return err
		}
		for _, module := range editable.Modules {
			if err := p.addModule(ctx, module.Source, path.Join(name, module.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// addModule takes only importable parts where a package is mapped onto the whole project.
func (p *planner) addModule(ctx context.Context, source, name string) error {
	parts := []string{""}
	if IsProject(source) || p.Config.IsHome(resolved(source)) {
		entries, err := os.ReadDir(source)
		if err != nil {
			return fault.Unreadable(source, err)
		}
		if parts, err = p.importables(source, entries); err != nil {
			return err
		}
	}
	for _, part := range parts {
		if err := p.addOwn(ctx, resolved(source), part, name); err != nil {
			return err
		}
	}
	return nil
}
