package layout

import (
	"context"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"sparkship/envpack/internal/adapt"
	"sparkship/envpack/internal/rewrite"
	"sparkship/envpack/internal/tree"
	"sparkship/envpack/internal/workdir"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// addSites adds the environment's site directories, its base's and the user's.
func (b *pathBuilder) addSites(ctx context.Context) error {
	for _, site := range b.sites {
		name, own := b.siteName(site)
		b.siteNames = append(b.siteNames, name)
		b.placed[site] = []string{inEnv(name)}
		if !own {
			b.extraSites = append(b.extraSites, inEnv(name))
		}
		if err := b.addSite(ctx, site, name); err != nil {
			return err
		}
	}
	return nil
}

// siteName also says whether Python will find the directory by itself.
func (b *pathBuilder) siteName(site string) (name string, own bool) {
	if rest, ok := disk.Below(b.prefix, site); ok && (b.prefix != b.base || b.Conda != "") && strings.HasPrefix(rest, "lib") {
		return rest, true
	}
	if rest, ok := disk.Below(b.base, site); ok && !strings.HasPrefix(rest, ".") {
		return path.Join(path.Dir(path.Dir(b.Interpreter)), rest), false
	}
	return b.slot(path.Join(OwnDir, "site")), false
}

// slot numbers the directories of one sort, so that their names do not depend on this host's paths.
func (b *pathBuilder) slot(sort string) string {
	b.slots[sort]++
	return path.Join(sort, strconv.Itoa(b.slots[sort]))
}

func (b *pathBuilder) addSite(ctx context.Context, site, name string) error {
	entries, err := os.ReadDir(site)
	if err != nil {
		return statcache.Unreadable(site, err)
	}
	elsewhere := map[string]bool{hookModule: true, hookPth: true, "_virtualenv.pth": true, "_virtualenv.py": true}
	for _, ours := range []map[string]string{adapt.Mover(), workdir.Modules()} {
		for base := range ours {
			elsewhere[base] = true
		}
	}
	for _, editable := range b.Python.Editables {
		if path.Dir(editable.DistInfo) == site {
			for _, base := range append(slices.Clip(editable.Glue), path.Base(editable.DistInfo)) {
				elsewhere[base] = true
			}
		}
	}
	linked := ""
	for _, entry := range entries {
		if source := path.Join(site, entry.Name()); entry.Type() == os.ModeSymlink && b.isLinkedCode(source) {
			if linked == "" {
				linked = b.slot("linked")
				b.placed[site] = append(b.placed[site], b.inCode(linked))
			}
			elsewhere[entry.Name()] = true
			if err := b.addModule(ctx, source, path.Join(linked, entry.Name())); err != nil {
				return err
			}
		}
	}
	err = b.Env.Mount(ctx, tree.Mount{Source: site, Name: name, Skip: func(dir, base string) bool {
		return isToolCache(base) || dir == "" && (elsewhere[base] || b.Host.Framework.Supplies(base) || strings.HasSuffix(base, ".egg-link"))
	}})
	if err != nil {
		return err
	}
	travelsWhole := b.Conda != "" && disk.Within(b.Conda, site) || b.prefix != b.base && disk.Within(b.prefix, site)
	for _, entry := range entries {
		if base := entry.Name(); strings.HasSuffix(base, ".dist-info") && (b.Host.Framework.Supplies(base) || !travelsWhole) {
			if err := b.followRecord(ctx, path.Join(site, base)); err != nil {
				return err
			}
		}
	}
	return nil
}

// isLinkedCode tells a link to the user's own package, as `flit install --symlink` makes, from an installer's link into its store.
func (b *pathBuilder) isLinkedCode(link string) bool {
	target := disk.Resolved(link)
	if target == link || b.Host.Framework.Supplies(path.Base(link)) || isSiteDir(path.Dir(target)) || disk.Within(path.Dir(link), target) {
		return false
	}
	siblings, _ := os.ReadDir(path.Dir(target))
	return !slices.ContainsFunc(siblings, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".dist-info") }) &&
		(strings.HasSuffix(link, ".py") || !strings.Contains(path.Base(link), "."))
}

func isSiteDir(dir string) bool {
	return path.Base(dir) == "site-packages" || path.Base(dir) == "dist-packages"
}

// followRecord brings along the scripts and data that a package installed outside its site directory, or takes them out if they are the framework's.
func (b *pathBuilder) followRecord(ctx context.Context, distInfo string) error {
	recorded, err := b.recordedRoots(ctx, distInfo)
	if err != nil {
		return err
	}
	site := path.Dir(distInfo)
	for _, file := range recorded {
		name := file
		for strings.HasPrefix(name, "../") {
			name = name[3:]
		}
		if name == file && !disk.Within("bin", name) || strings.Contains(name, "..") || name == "pyvenv.cfg" || disk.Within(baseDir, name) {
			continue
		}
		source := path.Join(site, file)
		if b.Host.Framework.Supplies(path.Base(distInfo)) {
			for _, source := range withInstalledLinks(source) {
				if name, ok := b.Env.Locate(source); ok {
					b.Env.Remove(name)
				}
			}
			continue
		}
		if !disk.Exists(source) {
			source = path.Join(site, name) // `pip install --target` records where they would have gone
		}
		if err := b.Env.Adopt(ctx, tree.Mount{Source: source, Name: name}); err != nil {
			return err
		}
	}
	return nil
}

// withInstalledLinks adds to sparkship's own program the links that `sparkship install` has made beside it.
func withInstalledLinks(file string) []string {
	if path.Base(file) != "sparkship" {
		return []string{file}
	}
	return slices.DeleteFunc(disk.Glob(path.Dir(file), "*"), func(other string) bool { return !disk.SameFile(file, other) })
}

// recordedRoots lists the top-level names that a package owns in its site directory, and its files outside that.
func (b *pathBuilder) recordedRoots(ctx context.Context, distInfo string) ([]string, error) {
	record := &statcache.File{Path: path.Join(distInfo, "RECORD")}
	if record.Stat, _ = statcache.Of(record.Path); !record.Stat.IsRegular() {
		return nil, nil
	}
	note, err := b.Env.Cache.Note(ctx, record, "roots", func(source *io.SectionReader) (string, error) {
		files, err := rewrite.Recorded(source)
		roots := map[string]bool{}
		for _, file := range files {
			if top, _, _ := strings.Cut(file, "/"); top != ".." && top != "bin" {
				file = top
			}
			roots[file] = true
		}
		maps.DeleteFunc(roots, func(root string, _ bool) bool {
			return root == "" || root == "." || strings.Contains(root, "__pycache__")
		})
		return strings.Join(slices.Sorted(maps.Keys(roots)), "\n"), err
	})
	return strings.FieldsFunc(note, func(r rune) bool { return r == '\n' }), err
}
