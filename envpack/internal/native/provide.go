package native

import (
	"context"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/elffile"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
)

// throughInterpreter stands for the directory that a module reaches by the interpreter's DT_RPATH.
const throughInterpreter = "/"

// provide finds a library as this host would, bundles it if need be, and returns its directory in the archive.
func (p *pass) provide(ctx context.Context, o object, needed string) (dir string, found bool, err error) {
	soname := path.Base(needed)
	source := p.findOnHost(o, needed)
	if source == "" {
		return "", false, nil
	}
	if name, ok := p.tree.Locate(source); ok && path.Dir(name) != p.dir && disk.Within(p.under, name) {
		return path.Dir(name), true, nil
	}
	if !o.Program && p.env.Get(path.Join(p.libDir, soname)) != nil {
		return throughInterpreter, true, nil
	}
	if err := p.bundle(ctx, o, source, path.Join(p.dir, soname)); err != nil {
		return "", false, err
	}
	if !o.Program && p.tree == p.env {
		return throughInterpreter, true, nil
	}
	return p.dir, true, nil
}

func (p *pass) findOnHost(o object, needed string) string {
	if path.IsAbs(needed) {
		return p.host.search([]string{path.Dir(needed)}, path.Base(needed))
	}
	dirs := slices.Concat(o.hostDirs(), o.inherited, p.libraryPath)
	if o.IsRunpath {
		dirs = slices.Concat(p.libraryPath, o.hostDirs())
	}
	if source := p.host.search(dirs, needed); source != "" {
		return source
	}
	// A wheel's libraries find each other through the DT_RPATH of the module that loads them.
	if dir := path.Dir(o.Name); dir != p.dir && !o.Program && p.tree.Get(path.Join(dir, needed)) != nil {
		return ""
	}
	return p.host.searchSystem(needed)
}

// bundle adds a library that loader needs, unless the archive has one of that name.
func (p *pass) bundle(ctx context.Context, loader object, source, name string) error {
	if p.tree.Get(name) != nil || strings.HasPrefix(name, "../") {
		return nil
	}
	if err := p.tree.Mount(ctx, tree.Mount{Source: source, Name: name}); err != nil {
		return err
	}
	entry := p.tree.Get(name)
	if entry == nil || entry.Kind != tree.File {
		return nil
	}
	if p.tree == p.env {
		p.bundled[name] = true
	}
	library, err := describe(ctx, p.tree.Cache, entry)
	library.inherited = slices.Clone(loader.inherited)
	if !loader.IsRunpath {
		library.inherited = append(loader.hostDirs(), library.inherited...)
	}
	p.queue = append(p.queue, library)
	return err
}

// addUnwinder bundles the library that glibc opens when a thread exits. Nothing names it, and nearly every node has its
// own, so this host's stays behind if it would be the reason for needing a newer glibc.
func (p *pass) addUnwinder(ctx context.Context) error {
	const soname = "libgcc_s.so.1"
	name := path.Join(p.dir, soname)
	if p.tree.Get(name) != nil {
		return nil
	}
	source := p.findOnHost(p.interpreter, soname)
	if source == "" {
		return nil
	}
	p.queue = nil
	if err := p.bundle(ctx, p.interpreter, source, name); err != nil {
		return err
	}
	if len(p.queue) > 0 && elffile.CompareVersions(p.queue[0].Glibc, p.Glibc()) > 0 {
		p.tree.Remove(name)
	}
	return nil
}
