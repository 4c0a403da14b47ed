package project

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/source"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// A follower reads the modules that the job may import. That only ever adds files, so it tries each import in every
// directory, whatever their order.
type follower struct {
	// search holds all directories that modules may come from, and added those that are not on the interpreter's own path.
	search []*dir
	added  []string
	wanted map[string]bool
	unread []*item
	read   []module
}

type module struct {
	*item
	source.Facts
}

func (f *follower) queue(it *item) {
	if !it.queued && it.Kind == tree.File {
		it.queued, f.unread = true, append(f.unread, it)
	}
}

// addSearchDir takes from a directory of the job's own path what has been imported so far.
func (p *Picker) addSearchDir(ctx context.Context, d *dir) error {
	if !slices.Contains(p.added, d.path) {
		p.added = append(p.added, d.path)
	}
	if slices.Contains(p.search, d) {
		return nil
	}
	p.search = append(p.search, d)
	for it := range d.all {
		// A search for entry points reads the metadata in every directory of the path.
		if isMetadata(it.Name) {
			if err := p.take(ctx, it, asImported); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.wanted)) {
		if err := p.importFrom(ctx, d, name, true); err != nil {
			return err
		}
	}
	return nil
}

func (p *Picker) followImports(ctx context.Context) error {
	for _, word := range p.Job.Args {
		name, _, _ := strings.Cut(valueOf(word), ":")
		if isIdentifier(strings.ReplaceAll(name, ".", "")) {
			if err := p.want(ctx, name); err != nil {
				return err
			}
		}
	}
	for len(p.unread) > 0 {
		items := p.unread
		p.unread = nil
		files := make([]*statcache.File, len(items))
		for i, it := range items {
			files[i] = &it.Source
		}
		facts, err := p.Reader.Read(ctx, files)
		if err != nil {
			return Busy(err)
		}
		for i, it := range items {
			m := module{it, facts[i]}
			if len(m.Strings) > 0 || m.UsesOwnPath {
				p.read = append(p.read, m)
			}
			if err := p.follow(ctx, m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Picker) follow(ctx context.Context, m module) (err error) {
	if m.ChangesPath {
		err = p.addPathEntries(ctx, m)
	}
	for _, imported := range m.Imports {
		for _, name := range withNames(imported.Module, imported.Names) {
			err = cmp.Or(err, p.want(ctx, name))
		}
	}
	for _, imported := range m.Relative {
		from, rest := m.dir, imported.Module[1:]
		for ; strings.HasPrefix(rest, ".") && from.self != nil; rest = rest[1:] {
			from = from.self.dir
		}
		for _, name := range withNames(rest, imported.Names) {
			err = cmp.Or(err, p.importFrom(ctx, from, name, false))
		}
	}
	return err
}

// withNames returns a module, and each name that is taken from it as if that were a module too.
func withNames(module string, names []string) []string {
	all := []string{module}
	for _, name := range names {
		all = append(all, strings.TrimPrefix(module+"."+name, "."))
	}
	return all
}

func (p *Picker) want(ctx context.Context, name string) error {
	if p.wanted[name] {
		return nil
	}
	p.wanted[name] = true
	for _, d := range p.search {
		if err := p.importFrom(ctx, d, name, true); err != nil {
			return err
		}
	}
	return nil
}

// importFrom takes what d has of a dotted name. onPath says that d is on the import path, and so no package.
func (p *Picker) importFrom(ctx context.Context, d *dir, name string, onPath bool) error {
	first, rest, _ := strings.Cut(name, ".")
	if first == "" || onPath && p.Host.Framework.Supplies(first) {
		return nil
	}
	candidates := d.from(first)
	for i := 0; i < len(candidates) && strings.HasPrefix(candidates[i].Name, first); i++ {
		it := &candidates[i]
		var err error
		switch suffix := it.Name[len(first):]; {
		case suffix == "" && it.isDir:
			err = p.importPackage(ctx, it, rest, onPath)
		case suffix == ".py" || suffix == ".pyc" || strings.HasPrefix(suffix, ".") && path.Ext(suffix) == ".so":
			err = p.importModule(ctx, it)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Picker) importModule(ctx context.Context, it *item) (err error) {
	if err = p.take(ctx, it, asImported); err == nil && it.taken && it.Kind == tree.Link && it.final == "" {
		it, err = p.itemAt(disk.Resolved(it.path()))
	}
	if it != nil && it.taken && path.Ext(it.Name) == ".py" {
		p.queue(it)
	}
	return err
}

func (p *Picker) importPackage(ctx context.Context, it *item, rest string, onPath bool) error {
	if it.final != "" && it.final != IsData {
		return nil
	}
	if !it.queued {
		if onPath && !disk.Exists(it.path()+"/__init__.py") && p.isInstalled(it.Name) {
			return nil // A namespace package gives way.
		}
		it.queued = true
		if err := p.takeImportable(ctx, it, asImported, 0); err != nil {
			return err
		}
	}
	source := it.path()
	if it.Kind == tree.Link {
		if source = p.resolve(source); !it.taken || it.final != "" {
			return nil
		}
	}
	d, err := p.open(source)
	if err != nil {
		return err
	}
	return cmp.Or(p.importFrom(ctx, d, "__init__", false), p.importFrom(ctx, d, rest, false))
}

func (p *Picker) isInstalled(module string) bool {
	return slices.ContainsFunc(p.PythonPath, func(dir string) bool {
		return disk.Exists(path.Join(dir, module+".py")) || disk.Exists(path.Join(dir, module, "__init__.py"))
	})
}

// addPathEntries adds the directories and zips that a module may put on sys.path.
func (p *Picker) addPathEntries(ctx context.Context, m module) error {
	script := p.Job.Script
	if p.script != nil {
		script = p.script.path()
	}
	entries, err := p.Reader.PathEntries(ctx, script, m.path(), p.Host.Dir, p.Host.ScanCache("imports"))
	for _, entry := range entries {
		err = cmp.Or(err, p.addPathEntry(ctx, entry))
	}
	return err
}

func (p *Picker) addPathEntry(ctx context.Context, entry string) error {
	source := disk.Resolved(entry)
	if _, shipped := p.Env.Locate(source); shipped || p.Host.Framework.Owns(source) || p.isPlanted(source) || source == "/" {
		return nil
	}
	if stat, _ := statcache.Of(p.resolve(entry)); !stat.IsDir() {
		p.added = append(p.added, source)
		it, err := p.itemAt(source)
		if it == nil {
			return err
		}
		return p.take(ctx, it, asPackaged)
	}
	d, err := p.addCodeDir(ctx, source, nil)
	if err != nil {
		return err
	}
	// Installed packages need more than their imports show.
	if !p.isTop(source) && slices.ContainsFunc(d.items, func(it item) bool { return path.Ext(it.Name) == ".dist-info" }) {
		err = p.takeImportables(ctx, d, asInstalled)
	}
	return cmp.Or(err, p.addSearchDir(ctx, d))
}
