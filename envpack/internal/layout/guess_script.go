package layout

import (
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sparkship/envpack/internal/imports"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// A follower adds what the script imports from the directories of its own search path, and what that imports in turn.
// Nothing else there travels: such a directory may be a home, or hold a hundred other jobs.
type follower struct {
	*pathBuilder
	Script Script
	reader imports.Reader
	search searchPath
	zipped func() map[string]bool
	// settled holds the modules that have been found, and loaded those imported since the path last grew.
	settled map[string]bool
	loaded  []string
	// late holds the imports that may run once the path is complete, of which the first lateDone have been followed.
	late     []string
	lateDone int
}

func (b *pathBuilder) addScriptModules(ctx context.Context, job Script) error {
	if job.Path == "" {
		return nil
	}
	script := disk.Resolved(job.Path)
	f := &follower{pathBuilder: b, Script: job, settled: map[string]bool{}, zipped: sync.OnceValue(job.zipMembers), reader: imports.Reader{
		Python: b.Python.Executable, Environ: probe.Environ(b.Host.Environ), Script: script, Dir: b.Host.Dir, Cache: b.Host.ScanCache("imports"),
	}}
	for at, dir := range append([]string{path.Dir(script)}, b.pythonPathDirs()...) {
		f.search.add(imports.Step{Dir: dir, At: at})
	}
	if err := f.load(ctx, script); err != nil {
		return err
	}
	for f.lateDone < len(f.late) {
		f.lateDone++
		if err := f.follow(ctx, f.late[f.lateDone-1]); err != nil {
			return err
		}
	}
	b.ScriptFirst, b.ScriptLast = namesOf(f.search.first), namesOf(f.search.last)
	return nil
}

// pythonPathDirs returns the entries of PYTHONPATH that travel whole, and the working directory where an empty entry means it.
func (b *pathBuilder) pythonPathDirs() (dirs []string) {
	for _, entry := range filepath.SplitList(b.Host.Environ.Get("PYTHONPATH")) {
		if dir := disk.Absolute(b.Host.Dir, entry); entry == "" || len(b.placed[disk.Resolved(dir)]) > 0 {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// load follows a file that Python runs when it imports a module.
func (f *follower) load(ctx context.Context, source string) error {
	steps, err := f.reader.Steps(ctx, source)
	for _, step := range steps {
		switch {
		case step.Dir != "":
			err = f.extendSearch(ctx, step)
		case step.Dropped != "":
			f.search.drop(step.Dropped)
		case step.UnknownLine != 0:
			f.Env.Notice(fmt.Errorf("cannot tell what line %d of `%s` adds to `sys.path`; it travels only if it is also on PYTHONPATH",
				step.UnknownLine, source))
		case step.Late:
			f.late = append(f.late, step.Module)
		default:
			f.loaded = append(f.loaded, step.Module)
			err = f.follow(ctx, step.Module)
		}
		if err != nil {
			break
		}
	}
	return err
}

func (f *follower) extendSearch(ctx context.Context, step imports.Step) error {
	if f.Script.bringsEntry(f.Host.Dir, step.Dir) {
		return nil
	}
	for _, module := range f.loaded {
		// What has been imported already stays as it is.
		f.settled[module] = f.settled[module] || isInAny(f.Python.Path, module)
	}
	f.loaded, f.lateDone = nil, 0
	added := f.search.add(step)
	switch stat, _ := statcache.Of(added.dir); {
	case stat.IsRegular() && added.name == "" && !f.Host.Framework.Supplies(path.Base(added.dir)):
		added.name = path.Join(f.slot("script"), "modules.zip")
		f.inCode(path.Dir(added.name))
		return f.Code.Adopt(ctx, tree.Mount{Source: added.dir, Name: added.name})
	case !added.holdsInstalled(): // Installed packages travel whole, since they need more than their imports show.
		return nil
	case step.Last:
		return f.addRoots(ctx, []string{added.dir}, &f.last)
	}
	return f.addRoots(ctx, []string{added.dir}, &f.first)
}

func (f *follower) follow(ctx context.Context, module string) error {
	if module == "" || f.settled[module] || f.Host.Framework.Supplies(module) {
		return nil
	}
	roots := f.search.find(module, f.Python.Path)
	if len(roots) == 0 {
		return nil
	}
	f.settled[module] = isRegularModule(roots[len(roots)-1].dir, module)
	for _, r := range roots {
		if err := f.take(ctx, r, module); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) take(ctx context.Context, r *root, module string) error {
	entries := r.claim(module)
	if travelsWhole := len(f.placed[r.dir]) > 0; travelsWhole || f.Script.bringsModule(r.dir, module, f.zipped) {
		entries = nil
	}
	parts, err := f.importables(r.dir, entries)
	if err != nil {
		return err
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return f.isImportable(r.dir, part) })
	for _, part := range parts {
		if r.name == "" {
			r.name = f.slot("script")
			f.inCode(r.name)
		}
		if err := f.addOwn(ctx, r.dir, part, r.name); err != nil {
			return err
		}
	}
	for _, source := range []string{module + ".py", module + "/__init__.py"} {
		source = path.Join(r.dir, source)
		if _, installed := f.Env.Locate(source); installed {
			continue
		}
		if err := f.load(ctx, source); err != nil {
			return err
		}
	}
	if name := path.Join(r.name, module); len(parts) > 0 && f.Code.Get(name) != nil {
		return f.followPackage(ctx, name)
	}
	return nil
}

// isImportable reports whether a node can import part already, under the same name.
func (b *pathBuilder) isImportable(dir, part string) bool {
	source := disk.Resolved(path.Join(dir, part))
	for mark, archive := range map[string]*tree.Tree{"@ENV@": b.Env, "@CODE@": b.Code} {
		name, found := archive.Locate(source)
		place, sameName := strings.CutSuffix(path.Join(mark, name), "/"+part)
		if found && sameName && (slices.Contains(b.first, place) || slices.Contains(b.last, place)) {
			return true
		}
	}
	return false
}

// followPackage queues the imports of a package's modules. Any of them may never run, so their changes to sys.path do not count.
func (f *follower) followPackage(ctx context.Context, name string) error {
	sources, err := f.ownModules(ctx, name)
	if err != nil {
		return err
	}
	for _, e := range sources {
		modules, err := f.Env.Cache.Note(ctx, &e.Source, "imports", func(content *io.SectionReader) (string, error) {
			text, err := io.ReadAll(content)
			return strings.Join(imports.Modules(string(text)), " "), err
		})
		if err != nil {
			return err
		}
		f.late = append(f.late, strings.Fields(modules)...)
	}
	return nil
}

// ownModules returns the source files under a directory of the code archive, hashed and in order.
func (b *guesser) ownModules(ctx context.Context, name string) ([]*tree.Entry, error) {
	if err := checkCodeSize(b.Code); err != nil {
		return nil, err
	}
	sources := slices.DeleteFunc(slices.Collect(b.Code.All()), func(e *tree.Entry) bool {
		return e.Kind != tree.File || path.Ext(e.Name) != ".py" || !disk.Within(name, e.Name)
	})
	tree.Sort(sources)
	return sources, b.Code.Identify(ctx)
}
