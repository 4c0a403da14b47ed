package importcheck

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"sparkship/envpack/internal/source"
	"sparkship/internal/statcache"
)

// A program is a script with the own modules that it may import.
type program struct {
	Request
	*finder
	reader source.Reader
	entry  entry
	// facts is keyed by file. The script that stands for an entry has the key "".
	facts map[string]source.Facts
	// added holds the directories that the program may put on sys.path.
	added []place
	// project holds the project's directories, once a hint has needed them.
	project []string
}

func (p *program) main() *module { return &module{name: "__main__", file: p.Script, origin: own} }

// files lists the own modules that have been read.
func (p *program) files() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(p.facts)), func(file string) bool { return file == "" })
}

// load reads the modules one level of imports at a time, so that Python starts once for each level.
func (p *program) load(ctx context.Context) error {
	queued := map[*module]bool{}
	for level := []*module{p.main()}; len(level) > 0; {
		facts, err := p.read(ctx, level)
		if err != nil {
			return err
		}
		var next []*module
		for i, m := range level {
			p.facts[m.file] = facts[i]
			for _, statement := range p.imports(m) {
				chain, _ := p.resolve(statement.Module)
				for _, target := range append(chain, p.submodules(statement)...) {
					if target.origin == own && target.file != "" && !queued[target] {
						queued[target], next = true, append(next, target)
					}
				}
			}
		}
		level = next
	}
	return nil
}

func (p *program) read(ctx context.Context, level []*module) ([]source.Facts, error) {
	if level[0].file == "" {
		return []source.Facts{p.entry.facts()}, nil
	}
	files := make([]*statcache.File, len(level))
	for i, m := range level {
		files[i] = &statcache.File{Path: m.file}
		files[i].Stat, _ = statcache.Of(m.file)
	}
	return p.reader.Read(ctx, files)
}

// imports returns a module's imports in order, with the relative ones made absolute.
func (p *program) imports(m *module) []source.Import {
	facts := p.facts[m.file]
	all := slices.Clone(facts.Imports)
	parents := strings.Split(m.name, ".")
	if len(m.places) == 0 {
		parents = parents[:len(parents)-1]
	}
	for _, statement := range facts.Relative {
		rest := strings.TrimLeft(statement.Module, ".")
		if kept := len(parents) + 1 - (len(statement.Module) - len(rest)); kept > 0 {
			statement.Module = strings.TrimSuffix(strings.Join(parents[:kept], ".")+"."+rest, ".")
			all = append(all, statement)
		}
	}
	slices.SortStableFunc(all, func(a, b source.Import) int { return cmp.Compare(a.Line, b.Line) })
	return all
}

// submodules returns the modules among what `from package import` names.
func (p *program) submodules(statement source.Import) (found []*module) {
	for _, name := range statement.Names {
		if m := p.find(statement.Module + "." + name); m != nil {
			found = append(found, m)
		}
	}
	return found
}

// mayHide reports whether a package may have an attribute with its submodule's name, which `from` would take instead.
func mayHide(parent, submodule *module) bool {
	text, _ := os.ReadFile(parent.file)
	return slices.ContainsFunc([]string{submodule.name[len(parent.name)+1:], "import *", "__getattr__", "globals()"},
		func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// onAddedPath reports whether a module lies in a directory that the program may put on sys.path.
func (p *program) onAddedPath(ctx context.Context, name string) bool {
	if p.added == nil {
		p.added = []place{}
		for file, facts := range p.facts {
			if !facts.ChangesPath {
				continue
			}
			entries, _ := p.reader.PathEntries(ctx, cmp.Or(p.Script, file), file, p.Host.Dir, p.Host.ScanCache("checks")) // It only spares a warning.
			for _, entry := range entries {
				p.added = append(p.added, place{entry, unseen})
			}
		}
	}
	top, _, _ := strings.Cut(name, ".")
	return p.search(top, p.added) != nil
}
