// Package native bundles the shared libraries that an archive's ELF files need beyond glibc.
//
// They go into one directory, which the interpreter's DT_RPATH names. Unlike DT_RUNPATH, that serves every
// module loaded later, and unlike LD_LIBRARY_PATH it reaches no other program.
package native

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/fault"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/statcache"
)

// Linker completes an image's environment, and then its code.
type Linker struct {
	env         *tree.Tree
	libDir      string
	interpreter object
	libraryPath []string
	host        *host
	needs       []need
	// programs are those that start through glibc's loader.
	programs map[*tree.Tree][]string
	// bundled holds the names in env of what was taken from this host, and linkedTo the sonames that some file needs.
	bundled, linkedTo map[string]bool
}

// NewLinker takes the interpreter's name in env, and this host's LD_LIBRARY_PATH.
func NewLinker(ctx context.Context, env *tree.Tree, interpreter string, libraryPath []string) (*Linker, error) {
	entry := env.Get(interpreter)
	if entry == nil || entry.Kind != tree.File {
		return nil, fault.New(fault.InterpreterExcluded, "the interpreter `%s` is left out of the archive", interpreter)
	}
	python, err := describe(ctx, env.Cache, entry)
	if err != nil {
		return nil, err
	}
	if python.Machine == 0 {
		return nil, hint.Errorf("use a CPython built for 64-bit Linux", "the interpreter `%s` is not a 64-bit ELF program", entry.Source.Path)
	}
	return &Linker{
		env: env, libDir: path.Join(path.Dir(interpreter), "../lib"), interpreter: python,
		libraryPath: slices.DeleteFunc(slices.Clone(libraryPath), func(dir string) bool { return !path.IsAbs(dir) }),
		host:        newHost(python.Machine),
		programs:    map[*tree.Tree][]string{}, bundled: map[string]bool{}, linkedTo: map[string]bool{},
	}, nil
}

// Arch is the CPU architecture that the archives run on.
func (l *Linker) Arch() string { return Arch(l.interpreter.Machine) }

// pass completes one archive.
type pass struct {
	*Linker
	tree  *tree.Tree
	under string // the part of it that counts
	dir   string // where its libraries go
	queue []object
}

// CompleteEnv bundles libraries for the environment.
func (l *Linker) CompleteEnv(ctx context.Context) error {
	p := &pass{Linker: l, tree: l.env, dir: l.libDir, queue: []object{l.interpreter}}
	if err := p.run(ctx); err != nil {
		return err
	}
	return p.addUnwinder(ctx)
}

// CompleteCode gives the code the libraries that only it needs, so that the environment does not depend on it. Each of
// its top directories has its own, since they move apart on a node.
func (l *Linker) CompleteCode(ctx context.Context, code *tree.Tree) error {
	tops := map[string]bool{}
	for e := range code.All() {
		if top, _, _ := strings.Cut(e.Name, "/"); e.Source.Class == statcache.ELF {
			tops[top] = true
		}
	}
	for _, top := range slices.Sorted(maps.Keys(tops)) {
		if err := (&pass{Linker: l, tree: code, under: top, dir: top + "/.sparkship-lib"}).run(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) run(ctx context.Context) error {
	var optional []object
	for e := range p.tree.All() {
		// A compiler's sysroot holds a glibc to link against, which nothing loads.
		if e.Source.Class != statcache.ELF || e == p.interpreter.Entry || strings.Contains(e.Name, "/sysroot/") || !disk.Within(p.under, e.Name) {
			continue
		}
		o, err := describe(ctx, p.tree.Cache, e)
		if err != nil {
			return err
		}
		switch {
		case o.Machine != p.interpreter.Machine:
		case isUnusedOnNodes(path.Base(e.Name)):
			optional = append(optional, o)
		default:
			p.queue = append(p.queue, o)
		}
	}
	if err := p.linkQueue(ctx); err != nil {
		return err
	}
	// What these take from this host must not raise the oldest glibc.
	counted := len(p.needs)
	p.queue = optional
	err := p.linkQueue(ctx)
	p.needs = p.needs[:counted]
	return err
}

// isUnusedOnNodes knows the parts of every Python that lean on this host's libraries even under conda: Tk, which needs a
// display, and the `crypt` and `nis` modules, which Python has since dropped.
func isUnusedOnNodes(base string) bool {
	return slices.ContainsFunc([]string{"_tkinter.", "wish", "libtk8", "libtk9", "libtcl9tk", "_crypt.cpython-", "nis.cpython-"},
		func(prefix string) bool { return strings.HasPrefix(base, prefix) })
}

// linkQueue links the queued files, and the libraries that join the queue on their account.
func (p *pass) linkQueue(ctx context.Context) error {
	for i := 0; i < len(p.queue); i++ {
		o := p.queue[i]
		if !o.Program && !p.interpreter.IsRunpath {
			o.inherited = append(o.inherited, p.interpreter.hostDirs()...)
		}
		p.needs = append(p.needs, need{o.Source.Path, o.Glibc})
		if o.Exec && len(o.Needed) > 0 && o.Loader != "" && path.Base(o.Loader) == path.Base(p.interpreter.Loader) {
			p.programs[p.tree] = append(p.programs[p.tree], o.Name)
		}
		if err := p.link(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

// link makes sure that o finds each of its libraries in the archive, and edits it if it would not.
func (p *pass) link(ctx context.Context, o object) error {
	moving, fixed := o.searchEntries()
	var byName []string
	var relies, usesBundled, usesDriver bool
	added := false
	reach := func(dir string) {
		if !slices.ContainsFunc(moving, func(entry string) bool { return o.inArchive(entry) == dir }) {
			moving, added = append(moving, o.originEntry(dir)), true
		}
	}
	// What it opens by name may lie in a directory of the archive that it knows only by this host's path.
	for _, entry := range fixed {
		if dir, ok := p.tree.Locate(path.Clean(entry)); ok && p.tree == p.env {
			reach(dir)
		}
	}
	for _, needed := range o.Needed {
		p.linkedTo[needed] = true
		if belongsToNode(path.Base(needed)) {
			usesDriver = usesDriver || isDriver(path.Base(needed))
			continue
		}
		if _, ok := fromOrigin(needed); ok {
			if err := p.bundle(ctx, o, o.onHost(needed), o.inArchive(needed)); err != nil {
				return err
			}
			continue
		}
		if slices.ContainsFunc(moving, func(entry string) bool { return p.tree.Get(path.Join(o.inArchive(entry), needed)) != nil }) {
			usesBundled = true
			continue
		}
		dir, found, err := p.provide(ctx, o, needed)
		if err != nil {
			return err
		}
		if !found {
			continue // optional, or loaded beforehand by its package: this host does no better
		}
		if relies = true; path.IsAbs(needed) {
			byName = append(byName, needed)
		}
		if dir != throughInterpreter {
			reach(dir)
		}
	}
	// A program hands its DT_RPATH down to the libraries that it loads.
	if o.Entry == p.interpreter.Entry || o.Program && p.tree == p.env && (relies || usesBundled) {
		relies = true
		reach(p.dir)
	}
	if usesDriver {
		moving, fixed = append(moving, fixed...), nil
	}
	if added || byName != nil || relies && (o.IsRunpath || fixed != nil) {
		o.setRPath(moving, byName)
	}
	return nil
}
