package layout

import (
	"bytes"
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/imports"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
)

const ownPath = "__file__"

// The files in these refer to each other, so naming the directory names them all.
var resourceDirs = []string{"templates", "sql", "queries", "schemas", "resources"}

// An importRoot is a directory that modules are imported from, with the words that they may build paths of.
type importRoot struct {
	dir, name string
	// ofScript is false for a project.
	ofScript bool
	words    map[string]bool
	// patterns holds the words that have a `*`, by extension.
	patterns map[string][]string
}

func (g *guesser) importRoots(ctx context.Context) ([]*importRoot, error) {
	modules, err := g.ownModules(ctx, "")
	if err != nil {
		return nil, err
	}
	var roots []*importRoot
	for _, e := range modules {
		dir, name := importRootOf(e)
		at := slices.IndexFunc(roots, func(r *importRoot) bool { return r.dir == dir && r.name == name })
		if at < 0 {
			at, roots = len(roots), append(roots, &importRoot{dir, name, disk.Within("script", name), map[string]bool{}, map[string][]string{}})
		}
		if err := g.readWords(ctx, roots[at], e); err != nil {
			return nil, err
		}
	}
	return roots, nil
}

// readWords pools the words of a root's modules, since one often takes its base directory from another. A project's tests
// and scripts do not count.
func (g *guesser) readWords(ctx context.Context, root *importRoot, module *tree.Entry) error {
	if top, _, _ := strings.Cut(strings.TrimPrefix(module.Name, root.name+"/"), "/"); !root.ofScript && slices.Contains(dataPlaces, top) {
		return nil
	}
	note, err := g.Code.Cache.Note(ctx, &module.Source, "file names", func(content *io.SectionReader) (string, error) {
		text, err := io.ReadAll(content)
		words := imports.FileNames(string(text))
		if bytes.Contains(text, []byte(ownPath)) {
			words = append(words, ownPath)
		}
		return strings.Join(words, "/"), err
	})
	for word := range strings.SplitSeq(note, "/") {
		if strings.Contains(word, "*") && !root.words[word] {
			root.patterns[path.Ext(word)] = append(root.patterns[path.Ext(word)], word)
		}
		root.words[word] = true
	}
	return err
}

// importRootOf returns the directory above a module's top package, on this host and in the archive.
func importRootOf(module *tree.Entry) (dir, name string) {
	dir, name = path.Dir(module.Source.Path), path.Dir(module.Name)
	for path.Base(dir) == path.Base(name) && !slices.Contains([]string{".", "script", "path"}, path.Dir(name)) {
		dir, name = path.Dir(dir), path.Dir(name)
	}
	return dir, name
}

// named returns the paths under a directory of the root whose every part is among its words. Among a script's neighbours
// or a job's output `*.csv` would match far too much, so such matches are unsure.
func (r *importRoot) named(under string) (parts, unsure []string) {
	if strings.Count(under, "/") > namespaceDepth {
		return nil, nil
	}
	top, _, _ := strings.Cut(under, "/")
	entries, _ := os.ReadDir(path.Join(r.dir, under))
	for _, entry := range entries {
		base, part := entry.Name(), path.Join(under, entry.Name())
		byStart, byExtension := r.matches(base)
		switch {
		case strings.HasPrefix(base, ".env") && r.words[base]:
			parts = append(parts, part)
		case base[0] == '.' || isModule(base) || path.Ext(base) == ".log":
		case r.words[base] || byStart || slices.Contains(resourceDirs, top):
			below, unsureBelow := r.named(part)
			parts, unsure = append(append(parts, part), below...), append(unsure, unsureBelow...)
		case !byExtension:
		case under == "" || slices.Contains(dataPlaces, top):
			unsure = append(unsure, part)
		default:
			parts = append(parts, part)
		}
	}
	return parts, unsure
}

// matches tells a pattern such as `rates_*.ini` from one such as `*.ini`.
func (r *importRoot) matches(base string) (byStart, byExtension bool) {
	for _, pattern := range r.patterns[path.Ext(base)] {
		if matched, _ := path.Match(pattern, base); matched {
			byStart, byExtension = byStart || pattern[0] != '*', true
		}
	}
	return byStart, byExtension
}
