package observe

import (
	"bytes"
	"context"
	"encoding/hex"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sparkship/envpack/internal/prefix"
	"sparkship/envpack/internal/rewrite"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// A candidate is a top-level package or module in a site directory.
type candidate struct {
	name, site string
	files      []*tree.Entry
	// loaders are the files that speak of loading a library.
	loaders []*tree.Entry
}

// A larger module is generated, and a package with more loaders has one for each platform.
const maxModule, maxImports = 8 << 20, 24

// candidates passes over what conda installed, whose libraries are conda's too, and over the user's own projects.
func (r Request) candidates(ctx context.Context) ([]*candidate, error) {
	all := map[[2]string]*candidate{}
	var files []*tree.Entry
	for e := range r.Env.All() {
		if e.Kind != tree.File || !strings.HasSuffix(e.Source.Path, ".py") || e.Source.Stat.Size > maxModule {
			continue
		}
		for _, site := range r.Sites {
			if rest, ok := disk.Below(site, e.Source.Path); ok && !strings.Contains(rest, "/tests/") {
				top, _, _ := strings.Cut(rest, "/")
				key := [2]string{site, top}
				if all[key] == nil {
					all[key] = &candidate{name: strings.TrimSuffix(top, ".py"), site: site}
				}
				all[key].files, files = append(all[key].files, e), append(files, e)
				break
			}
		}
	}
	loads, err := r.findLoaders(ctx, files)
	own := sync.OnceValue(r.ownProjects)
	return slices.DeleteFunc(slices.Collect(maps.Values(all)), func(p *candidate) bool {
		for _, e := range p.files {
			if loads[e] && p.moduleName(e) != "" {
				p.loaders = append(p.loaders, e)
			}
		}
		return p.loaders == nil || own()[p.name]
	}), err
}

func (r Request) findLoaders(ctx context.Context, files []*tree.Entry) (map[*tree.Entry]bool, error) {
	fromConda := sync.OnceValue(func() prefix.Hashes {
		if r.Conda == "" {
			return nil
		}
		return prefix.FromConda(r.Conda)
	})
	loads := map[*tree.Entry]bool{}
	var adding sync.Mutex
	return loads, statcache.Each(ctx, r.Env.Workers, files, func(ctx context.Context, e *tree.Entry) error {
		note, err := r.Env.Cache.Note(ctx, &e.Source, "loads", func(source *io.SectionReader) (string, error) {
			if fromConda()[e.Source.Hash] {
				return "", nil
			}
			text := make([]byte, source.Size())
			_, err := io.ReadFull(source, text)
			for _, call := range []string{"find_library", "CDLL", "cdll", "PyDLL", "LoadLibrary", "load_library(", "dlopen("} {
				if bytes.Contains(text, []byte(call)) {
					return "yes", err
				}
			}
			return "", err
		})
		if note != "" {
			adding.Lock()
			defer adding.Unlock()
			loads[e] = true
		}
		return err
	})
}

// ownProjects names the packages that were installed from a directory, or that are a pex's own. They are the job's
// code, which must not run.
func (r Request) ownProjects() map[string]bool {
	names := map[string]bool{}
	for e := range r.Env.All() {
		if !strings.HasSuffix(e.Name, ".dist-info/RECORD") {
			continue
		}
		origin, _ := os.ReadFile(path.Join(path.Dir(e.Source.Path), "direct_url.json"))
		if !bytes.Contains(origin, []byte(`"dir_info"`)) && !strings.Contains(e.Name, "/sparkship_application-") {
			continue
		}
		record, _ := os.ReadFile(e.Source.Path)
		recorded, _ := rewrite.Recorded(bytes.NewReader(record))
		for _, file := range recorded {
			top, _, _ := strings.Cut(file, "/")
			names[strings.TrimSuffix(top, ".py")] = true
		}
	}
	return names
}

// moduleName returns "" for a file that is run rather than imported.
func (p *candidate) moduleName(e *tree.Entry) string {
	rest, _ := disk.Below(p.site, e.Source.Path)
	parts := strings.Split(strings.TrimSuffix(strings.TrimSuffix(rest, ".py"), "/__init__"), "/")
	scripts := []string{"__main__", "setup", "conftest", "test", "tests", "example", "examples", "demo", "demos", "scripts", "_vendor"}
	for _, part := range parts {
		if slices.Contains(scripts, part) || strings.HasPrefix(part, "test_") || strings.ContainsAny(part, ".- ") {
			return ""
		}
	}
	return strings.Join(parts, ".")
}

// content identifies the package's code.
func (p *candidate) content() string {
	entries := make([]*tree.Entry, len(p.files))
	for i, e := range p.files {
		name, _ := disk.Below(p.site, e.Source.Path)
		entries[i] = &tree.Entry{Name: name, Kind: tree.File, Hash: e.Source.Hash}
	}
	tree.Sort(entries)
	sum := tree.Digest(entries)
	return hex.EncodeToString(sum[:])
}

// modules returns what to import: the package, its loaders, and their neighbours that import them, since a loader
// often only defines the function that one of those calls.
func (p *candidate) modules() ([]string, error) {
	modules := []string{p.name}
	add := func(e *tree.Entry) {
		if name := p.moduleName(e); name != "" && !slices.Contains(modules, name) && len(modules) < maxImports {
			modules = append(modules, name)
		}
	}
	for _, loader := range p.loaders {
		add(loader)
	}
	for _, loader := range p.loaders {
		imports := regexp.MustCompile(`(?m)^(from|import) .*\b` + regexp.QuoteMeta(strings.TrimSuffix(path.Base(loader.Name), ".py")) + `\b`)
		for _, e := range p.files {
			if path.Dir(e.Name) != path.Dir(loader.Name) {
				continue
			}
			text, err := os.ReadFile(e.Source.Path)
			if err != nil {
				return nil, statcache.Unreadable(e.Source.Path, err)
			}
			if imports.Match(text) {
				add(e)
			}
		}
	}
	return modules, nil
}
