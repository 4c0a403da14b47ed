package native

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/adapt"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// AddLoaded bundles the libraries of this host that no file links to, and that are loaded by name. observed are those
// that packages were seen to load, under all their names. included are the user's files and directories: libraries,
// programs, or data that a library names. It returns the libraries that a node must point at their data, and the data
// that none names.
func (l *Linker) AddLoaded(ctx context.Context, observed, included []string) (binaries []adapt.Binary, unused []string, err error) {
	p := &pass{Linker: l, tree: l.env, dir: l.libDir}
	var loaded []object
	var data []string
	for _, source := range slices.Concat(observed, l.withLibrariesIn(included)) {
		if !l.host.isLoadable(source) {
			data = append(data, source)
			continue
		}
		o, err := p.addLoaded(ctx, source)
		if err != nil {
			return nil, nil, err
		}
		loaded = append(loaded, o)
	}
	if err := p.linkQueue(ctx); err != nil {
		return nil, nil, err
	}

	// What is merely linked to, as fontconfig is by cairo, goes on using the node's data.
	asked := map[string]bool{}
	for _, o := range loaded {
		if o.Entry != nil && !l.linkedTo[path.Base(o.Name)] {
			asked[o.Name] = true
		}
	}
	return l.addAllData(ctx, asked, slices.DeleteFunc(data, func(source string) bool { return !slices.Contains(included, source) }))
}

// withLibrariesIn replaces each directory that holds libraries by those.
func (l *Linker) withLibrariesIn(included []string) (sources []string) {
	for _, source := range included {
		libraries := slices.DeleteFunc(disk.Glob(source, "lib*.so*"), func(file string) bool { return !l.host.isLoadable(file) })
		if len(libraries) == 0 {
			libraries = []string{source}
		}
		sources = append(sources, libraries...)
	}
	return sources
}

// addLoaded bundles a library under its soname, and links the name that it was found by to that.
func (p *pass) addLoaded(ctx context.Context, source string) (object, error) {
	file := statcache.File{Path: disk.Resolved(source)}
	file.Stat, _ = statcache.Of(file.Path)
	o, err := describe(ctx, p.tree.Cache, &tree.Entry{Source: file})
	if _, travels := p.tree.Locate(file.Path); err != nil || travels || belongsToNode(path.Base(source)) || belongsToNode(o.Soname) {
		return object{}, err
	}
	name := path.Join(p.dir, path.Base(cmp.Or(o.Soname, source)))
	if o.Program && o.Soname == "" {
		name = path.Join("bin", path.Base(source))
	}
	// Its neighbours are found as this host finds them, through a variable or by having been loaded first.
	beside := object{Entry: p.interpreter.Entry, inherited: []string{path.Dir(file.Path)}}
	if err := p.bundle(ctx, beside, source, name); err != nil {
		return object{}, err
	}
	o.Entry = p.tree.Get(name)
	if alias := path.Join(path.Dir(name), path.Base(source)); o.Entry != nil && p.tree.Get(alias) == nil {
		p.tree.PutLink(alias, name)
	}
	return o, nil
}

// addAllData adds the own data of the libraries that were asked for, and the included data for whichever library names it.
func (l *Linker) addAllData(ctx context.Context, asked map[string]bool, included []string) (binaries []adapt.Binary, unused []string, err error) {
	used := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(l.bundled)) {
		library := l.env.Get(name)
		if library == nil || !asked[name] && len(included) == 0 {
			continue
		}
		binary, err := l.addData(ctx, library, func(named string) (sources []string) {
			for _, source := range included {
				if disk.Within(source, named) || disk.Within(named, source) && path.Base(named) != "share" || strings.HasPrefix(source, named+".") {
					sources, used[source] = append(sources, source), true
				}
			}
			if asked[name] && isOwnData(library.Source.Path, named) {
				sources = append(sources, withEndings(named)...)
			}
			return sources
		})
		if err != nil {
			return nil, nil, err
		}
		if binary.Spots != nil {
			binaries = append(binaries, binary)
		}
	}
	return binaries, slices.DeleteFunc(included, func(source string) bool { return used[source] }), l.env.ResolveLinks(ctx)
}
