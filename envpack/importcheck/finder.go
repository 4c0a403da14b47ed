package importcheck

import (
	"archive/zip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/internal/probe"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// An origin says whose a module is, and so how closely we read it.
type origin int

const (
	// given is the standard library and the framework, which are taken as they are.
	given origin = iota
	own
	installed
	// unseen is a module whose code we cannot read.
	unseen
)

// A place is a directory or a zip in which Python looks.
type place struct {
	path   string
	origin origin
}

// A module is what an import finds. A namespace package has places and no file.
type module struct {
	name, file string
	origin     origin
	places     []place
	// rival means that a second module has this name, and the job may get that one.
	rival bool
}

// A finder looks for modules as Python's path finder does.
type finder struct {
	path     []place
	modules  map[string]*module
	listings map[string]map[string][]string
	// blind means that the job has a source of modules that cannot be listed.
	blind bool
}

func newFinder(r Request, python probe.Interpreter, builtIn []string) *finder {
	f := &finder{blind: r.MayGetMore, modules: map[string]*module{}, listings: map[string]map[string][]string{}}
	for _, path := range r.Brought {
		f.add(path, unseen)
		f.blind = f.blind || len(f.list(disk.Resolved(path))) == 0
	}
	f.add(r.dir(), own)
	for _, entry := range filepath.SplitList(r.Host.Environ.Get("PYTHONPATH")) {
		f.add(disk.Absolute(r.Host.Dir, entry), own)
	}
	for _, entry := range python.Path {
		switch {
		case slices.Contains(python.Sites, entry):
			f.add(entry, installed)
		case disk.Within(python.Stdlib, entry) || filepath.Base(entry) == "lib-dynload":
			f.add(entry, given)
		default:
			f.add(entry, own)
		}
	}
	for _, editable := range python.Editables {
		for _, served := range editable.Modules {
			name := served.Name[:strings.IndexAny(served.Name+".", "./")]
			m := f.search(name, []place{{filepath.Dir(served.Source), own}})
			if m == nil || strings.Contains(served.Name, "/") || filepath.Base(served.Source) != served.Name {
				m = &module{name: name, origin: unseen}
			}
			onPath := f.search(name, f.path)
			m.rival = onPath != nil && onPath.file != "" && !disk.SameFile(onPath.file, m.file)
			f.modules[name] = m
		}
	}
	for _, name := range r.Names {
		f.modules[name] = &module{name: name, origin: unseen}
	}
	for _, name := range slices.Concat(builtIn, r.Host.Framework.Packages) {
		f.modules[name] = &module{name: name, origin: given}
	}
	return f
}

func (f *finder) add(path string, from origin) {
	if path = disk.Resolved(path); !slices.ContainsFunc(f.path, func(p place) bool { return p.path == path }) {
		f.path = append(f.path, place{path, from})
	}
}

// resolve returns the modules that importing a dotted name loads, outermost first, and the name that is missing, if
// one is. It goes no further than it can be sure: an installed package may make up its submodules.
func (f *finder) resolve(dotted string) (chain []*module, missing string) {
	places, name, complete := f.path, "", true
	for part := range strings.SplitSeq(dotted, ".") {
		name = strings.TrimPrefix(name+"."+part, ".")
		m, known := f.modules[name]
		if !known {
			m = f.search(name, places)
			f.modules[name] = m
		}
		if m == nil && complete {
			return chain, name
		} else if m == nil {
			break
		}
		chain, places = append(chain, m), m.places
		complete = complete && !m.rival && (m.origin == own || m.file == "" && len(places) > 0)
	}
	return chain, ""
}

// find returns the module of a dotted name, or nil if it is missing or hidden from us.
func (f *finder) find(dotted string) *module {
	if chain, _ := f.resolve(dotted); len(chain) > 0 && chain[len(chain)-1].name == dotted {
		return chain[len(chain)-1]
	}
	return nil
}

func (f *finder) search(name string, places []place) (found *module) {
	base := name[strings.LastIndexByte(name, '.')+1:]
	var portions []place
	for _, p := range places {
		m, path := (*module)(nil), filepath.Join(p.path, base)
		entries := f.list(p.path)[base]
		isDir := slices.Contains(entries, base) && isDirectory(path)
		switch {
		case isDir && len(f.list(path)["__init__"]) > 0:
			if m = f.moduleIn(place{path, p.origin}, "__init__"); m != nil && m.origin != unseen {
				m.places = []place{{path, p.origin}}
			}
		case len(entries) > 0 && !isDirectory(p.path):
			m = &module{origin: unseen}
		default:
			m = f.moduleIn(p, base)
		}
		switch {
		case m == nil && isDir:
			portions = append(portions, place{path, p.origin})
		case m != nil && found == nil:
			found, m.name = m, name
		case m != nil:
			found.rival = true
		}
	}
	if found == nil && len(portions) > 0 {
		return &module{name: name, origin: portions[0].origin, places: portions}
	}
	return found
}

// moduleIn returns the module that a file makes in a directory.
func (f *finder) moduleIn(dir place, base string) (m *module) {
	for _, entry := range f.list(dir.path)[base] {
		switch {
		case entry == base+".py" && m == nil:
			m = &module{file: filepath.Join(dir.path, entry), origin: dir.origin}
		case entry == base+".pyc" && m == nil, strings.HasSuffix(entry, ".so"):
			if m = (&module{origin: dir.origin}); dir.origin == own {
				m.origin = unseen
			}
		}
	}
	return m
}

// list returns the entries of a directory or the top of a zip, sorted, by what they have before the first dot.
func (f *finder) list(path string) map[string][]string {
	listing, known := f.listings[path]
	if known {
		return listing
	}
	listing = map[string][]string{}
	for _, name := range namesIn(path) {
		stem, _, _ := strings.Cut(name, ".")
		listing[stem] = append(listing[stem], name)
	}
	f.listings[path] = listing
	return listing
}

func namesIn(path string) (names []string) {
	if isDirectory(path) {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names
	}
	inside := "" // An entry of the import path may lead into a zip.
	for ; !disk.Exists(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		inside = filepath.Base(path) + "/" + inside
	}
	if stat, _ := statcache.Of(path); !stat.IsRegular() {
		return nil
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil
	}
	defer archive.Close()
	for _, file := range archive.File {
		if rest, ok := strings.CutPrefix(file.Name, inside); ok {
			top, _, _ := strings.Cut(rest, "/")
			names = append(names, top)
		}
	}
	return slices.Compact(names)
}

func isDirectory(path string) bool {
	stat, _ := statcache.Of(path)
	return stat.IsDir()
}
