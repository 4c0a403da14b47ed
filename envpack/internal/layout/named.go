package layout

import (
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/imports"
	"sparkship/envpack/internal/tree"
)

// A larger file is a data set rather than a module's settings.
const maxNamedFile = 16 << 20

// addNamedFiles deals with the files outside any package that a module opens by way of its `__file__`. Many readers
// take a missing file for an empty one. A script's modules take such files along; a project only ever sends packages.
func (p *planner) addNamedFiles(ctx context.Context) error {
	modules, err := p.ownModules(ctx, "")
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, e := range modules {
		note, err := p.Config.Cache.Note(ctx, &e.Source, "file names", func(content *io.SectionReader) (string, error) {
			text, err := io.ReadAll(content)
			return strings.Join(imports.FileNames(string(text)), "/"), err
		})
		if err != nil {
			return err
		}
		root, place := importRootOf(e)
		top, _, _ := strings.Cut(strings.TrimPrefix(e.Name, place+"/"), "/")
		isScripts := slices.Contains(p.ScriptFirst, place) || slices.Contains(p.ScriptLast, place)
		if note == "" || !isScripts && slices.Contains(dataPlaces, top) {
			continue
		}
		for _, part := range namedIn(root, "", strings.Split(note, "/")) {
			name := path.Join(place, part)
			if seen[name] || p.Code.Get(name) != nil || p.Config.Exclude.Match(name, path.Join(root, part)) {
				continue
			}
			seen[name] = true
			if err := p.addNamedFile(ctx, e, path.Join(root, part), name, isScripts); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) addNamedFile(ctx context.Context, module *tree.Entry, source, name string, isScripts bool) error {
	info, err := os.Stat(source)
	var reason string
	switch {
	case err != nil || !info.Mode().IsRegular():
		return nil
	case looksLikeCredentials(path.Base(source)):
		reason = "it looks like credentials; pass it with `--files`, and open it by its bare name"
	case info.Size() > maxNamedFile:
		reason = "it is over 16 MiB; send it with `--ship-data`"
	case !isScripts:
		reason = "it lies outside the project's packages; move it into one"
	default:
		return p.Code.Adopt(ctx, tree.Mount{Source: source, Name: name, Own: true})
	}
	p.Config.Notice("left out `%s`, which `%s` names, as %s", source, path.Base(module.Name), reason)
	return nil
}

// importRootOf returns the directory above a module's top package, on this host and in the archive.
func importRootOf(module *tree.Entry) (dir, name string) {
	dir, name = path.Dir(module.Source.Path), path.Dir(module.Name)
	for path.Base(dir) == path.Base(name) && !isSlot(name) {
		dir, name = path.Dir(dir), path.Dir(name)
	}
	return dir, name
}

func isSlot(name string) bool {
	parent := path.Dir(name)
	return parent == "." || parent == "script" || parent == "path"
}

// namedIn returns the files under root whose every part is among names. Logs are written rather than read.
func namedIn(root, under string, names []string) (parts []string) {
	if strings.Count(under, "/") > namespaceDepth {
		return nil
	}
	entries, _ := os.ReadDir(path.Join(root, under))
	top, _, _ := strings.Cut(under, "/")
	// Among a script's neighbours or a job's output, `*.csv` would match far too much.
	mayMatchAll := under != "" && !slices.Contains(dataPlaces, top)
	for _, entry := range entries {
		base := entry.Name()
		if base[0] == '.' || path.Ext(base) == ".log" || !slices.ContainsFunc(names, func(name string) bool {
			matches, _ := path.Match(name, base)
			return name == base || matches && strings.Contains(name, "*") && (name[0] != '*' || mayMatchAll)
		}) {
			continue
		}
		part := path.Join(under, base)
		if below := namedIn(root, part, names); len(below) > 0 {
			parts = append(parts, below...)
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}
