package native

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/fault"
	"sparkship/envpack/internal/adapt"
	"sparkship/envpack/internal/elffile"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// oldestNode is the glibc of the oldest systems whose kernels can run a current one.
const oldestNode = "2.17"

type need struct{ source, glibc string }

// Glibc returns the oldest glibc that all the linked files run on.
func (l *Linker) Glibc() string {
	newest := ""
	for _, n := range l.needs {
		if n.glibc != newest && elffile.CompareVersions(n.glibc, newest) > 0 {
			newest = n.glibc
		}
	}
	return newest
}

// RequireGlibc refuses files that need a newer glibc than the nodes have, and than the one that is brought, if any.
func (l *Linker) RequireGlibc(node, brought string) error {
	const shown = 8
	if !elffile.IsVersion(node) {
		return hint.Errorf("give the version that `ldd --version` prints on a node, such as `2.28`", "`%s` is not a version of glibc", node)
	}
	best := node
	if elffile.CompareVersions(node, oldestNode) >= 0 && elffile.CompareVersions(brought, node) > 0 {
		best = brought
	}
	over := slices.DeleteFunc(slices.Clone(l.needs), func(n need) bool { return elffile.CompareVersions(n.glibc, best) <= 0 })
	if len(over) == 0 {
		return nil
	}
	slices.SortStableFunc(over, func(a, b need) int { return elffile.CompareVersions(b.glibc, a.glibc) })
	var files []string
	for _, n := range over[:min(shown, len(over))] {
		files = append(files, fmt.Sprintf("`%s` (%s)", n.source, n.glibc))
	}
	if len(over) > shown {
		files = append(files, fmt.Sprintf("and %d more", len(over)-shown))
	}
	return fault.New(fault.GlibcTooNew, "the environment needs glibc %s and the nodes have %s: %s", over[0].glibc, node, strings.Join(files, ", "))
}

// AddGlibc adds this host's glibc to the environment if some node may need it, and says how to use it. The environment
// and the code must be complete. codeDir is where the code will lie in the environment.
func (l *Linker) AddGlibc(ctx context.Context, codeDir string) (adapt.Glibc, error) {
	if elffile.CompareVersions(l.Glibc(), oldestNode) <= 0 {
		return adapt.Glibc{}, nil
	}
	plan, err := l.addGlibcFiles(ctx)
	if plan.Shipped == "" || err != nil {
		return adapt.Glibc{}, err
	}
	for t, programs := range l.programs {
		for _, name := range programs {
			if t != l.env {
				name = path.Join(codeDir, name)
			}
			plan.Programs = append(plan.Programs, name)
		}
	}
	slices.Sort(plan.Programs)
	plan.Needed = l.Glibc()
	return plan, nil
}

// glibcFacts are what a libc says of itself: its version, and where it looks for its data.
type glibcFacts struct{ Version, Locales, Charsets string }

func readGlibc(source *io.SectionReader) (string, error) {
	facts := glibcFacts{Version: elffile.GlibcOf(source)}
	paths, err := pathsIn(source)
	for _, p := range paths {
		switch path.Base(p.Path) {
		case "locale-archive":
			facts.Locales = path.Dir(p.Path)
		case "gconv-modules.cache":
			facts.Charsets = path.Dir(p.Path)
		}
	}
	note, _ := json.Marshal(facts)
	return string(note), err
}

func (l *Linker) addGlibcFiles(ctx context.Context) (plan adapt.Glibc, err error) {
	plan.Loader = l.interpreter.Loader
	dir := path.Dir(disk.Resolved(plan.Loader))
	if !disk.Exists(path.Join(dir, "libc.so.6")) {
		dir = path.Dir(l.host.searchSystem("libc.so.6"))
	}
	// Before glibc 2.34, even files and DNS are looked up by modules.
	sources := []string{plan.Loader}
	for _, soname := range append([]string{"libnss_files.so.2", "libnss_dns.so.2", "libnss_compat.so.2", "libBrokenLocale.so.1"}, glibcLibraries...) {
		sources = append(sources, path.Join(dir, soname))
	}
	for _, source := range sources {
		name := path.Join(adapt.GlibcDir, path.Base(source))
		if !path.IsAbs(source) {
			continue
		}
		if err := l.env.Mount(ctx, tree.Mount{Source: source, Name: name}); err != nil {
			return plan, err
		}
		if l.env.Get(name) != nil && slices.Contains(glibcLibraries, path.Base(source)) {
			plan.Libraries = append(plan.Libraries, path.Base(source))
		}
	}
	libc := l.env.Get(path.Join(adapt.GlibcDir, "libc.so.6"))
	if libc == nil || l.env.Get(path.Join(adapt.GlibcDir, path.Base(plan.Loader))) == nil {
		return plan, nil
	}
	var facts glibcFacts
	if err := decodeNote(ctx, l.env, libc, "glibc", readGlibc, &facts); err != nil {
		return plan, err
	}
	plan.Shipped = facts.Version
	plan.Binaries, err = l.addGlibcData(ctx, libc, facts)
	return plan, err
}

// addGlibcData adds the character sets and the common locales, since the node's are made for its own glibc.
func (l *Linker) addGlibcData(ctx context.Context, libc *tree.Entry, facts glibcFacts) (binaries []adapt.Binary, err error) {
	charsets, locales := path.Join(adapt.GlibcDir, "gconv"), path.Join(adapt.GlibcDir, "locale")
	moves := map[string]string{}
	for _, m := range []tree.Mount{{Source: facts.Charsets, Name: charsets}, {Source: facts.Locales, Name: locales, Skip: func(dir, base string) bool {
		const fewLocales = 16 << 20
		if base == "locale-archive" {
			return sizeOf(path.Join(facts.Locales, base)) > fewLocales
		}
		return dir == "" && !strings.HasPrefix(base, "C.") && base != "en_US.utf8"
	}}} {
		if len(m.Source) < adapt.ShortestName {
			continue
		}
		moves[m.Source] = m.Name
		l.env.AddDir(m.Name)
		if err := l.env.Mount(ctx, m); err != nil {
			return nil, err
		}
	}
	if err := l.env.ResolveLinks(ctx); err != nil {
		return nil, err
	}
	for _, e := range []*tree.Entry{libc, l.env.Get(path.Join(charsets, "gconv-modules.cache"))} {
		if e == nil {
			continue
		}
		paths, err := namedPaths(ctx, l.env, e)
		if err != nil {
			return nil, err
		}
		binary := adapt.Binary{Name: e.Name}
		for _, p := range paths {
			for from, to := range moves {
				if disk.Within(from, p.Path) {
					binary.Spots = append(binary.Spots, adapt.Spot{At: p.At, Room: len(from), Dir: to})
				}
			}
		}
		binaries = append(binaries, binary)
	}
	return binaries, nil
}
