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

	"sparkship/envpack/internal/fault"
	"sparkship/envpack/internal/rewrite"
	"sparkship/envpack/internal/statcache"
	"sparkship/envpack/internal/tree"
)

// addSites adds the environment's site directories, its base's and the user's.
func (p *planner) addSites(ctx context.Context) error {
	for _, site := range p.sites {
		name, own := p.siteName(site)
		p.siteNames = append(p.siteNames, name)
		p.placed[site] = []string{inEnv(name)}
		if !own {
			p.startup.sites = append(p.startup.sites, inEnv(name))
		}
		if err := p.addSite(ctx, site, name); err != nil {
			return err
		}
	}
	return nil
}

// siteName also says whether Python will find the directory by itself.
func (p *planner) siteName(site string) (name string, own bool) {
	if rest, ok := tree.Below(p.prefix, site); ok && (p.prefix != p.base || p.Conda != "") && strings.HasPrefix(rest, "lib") {
		return rest, true
	}
	if rest, ok := tree.Below(p.base, site); ok && !strings.HasPrefix(rest, ".") {
		return path.Join(path.Dir(path.Dir(p.Interpreter)), rest), false
	}
	return p.slot(path.Join(OwnDir, "site")), false
}

// slot numbers the directories of one sort, so that their names do not depend on this host's paths.
func (p *planner) slot(sort string) string {
	p.slots[sort]++
	return path.Join(sort, strconv.Itoa(p.slots[sort]))
}

func (p *planner) addSite(ctx context.Context, site, name string) error {
	entries, err := os.ReadDir(site)
	if err != nil {
		return fault.Unreadable(site, err)
	}
	elsewhere := map[string]bool{hookModule: true, hookPth: true, "_virtualenv.pth": true, "_virtualenv.py": true}
	for _, editable := range p.Python.Editables {
		if path.Dir(editable.DistInfo) == site {
			for _, base := range append(slices.Clip(editable.Glue), path.Base(editable.DistInfo)) {
				elsewhere[base] = true
			}
		}
	}
	linked := ""
	for _, entry := range entries {
		if source := path.Join(site, entry.Name()); entry.Type() == os.ModeSymlink && p.isLinkedCode(source) {
			if linked == "" {
				linked = p.slot("linked")
				p.placed[site] = append(p.placed[site], p.inCode(linked))
			}
			elsewhere[entry.Name()] = true
			if err := p.Code.Adopt(ctx, tree.Mount{Source: source, Name: path.Join(linked, entry.Name()), Own: true}); err != nil {
				return err
			}
		}
	}
	err = p.Env.Mount(ctx, tree.Mount{Source: site, Name: name, Skip: func(dir, base string) bool {
		return dir == "" && (elsewhere[base] || isSparks(base) || strings.HasSuffix(base, ".egg-link"))
	}})
	if err != nil {
		return err
	}
	travelsWhole := p.Conda != "" && tree.Within(p.Conda, site) || p.prefix != p.base && tree.Within(p.prefix, site)
	for _, entry := range entries {
		if base := entry.Name(); strings.HasSuffix(base, ".dist-info") && (isSparks(base) || !travelsWhole) {
			if err := p.followRecord(ctx, path.Join(site, base)); err != nil {
				return err
			}
		}
	}
	return nil
}

// isLinkedCode tells a link to the user's own package, as `flit install --symlink` makes, from an installer's link into its store.
func (p *planner) isLinkedCode(link string) bool {
	target := resolved(link)
	if target == link || isSparks(path.Base(link)) || isSiteDir(path.Dir(target)) || tree.Within(path.Dir(link), target) {
		return false
	}
	siblings, _ := os.ReadDir(path.Dir(target))
	return !slices.ContainsFunc(siblings, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".dist-info") }) &&
		(strings.HasSuffix(link, ".py") || !strings.Contains(path.Base(link), "."))
}

func isSiteDir(dir string) bool {
	return path.Base(dir) == "site-packages" || path.Base(dir) == "dist-packages"
}

// isSparks knows pyspark and py4j, which Spark supplies, with their metadata, eggs and zips.
func isSparks(base string) bool {
	for _, name := range []string{"pyspark", "py4j"} {
		if rest, ok := strings.CutPrefix(base, name); ok {
			return rest == "" || rest == ".zip" || rest == ".egg-info" || len(rest) > 1 && rest[0] == '-' && '0' <= rest[1] && rest[1] <= '9'
		}
	}
	return false
}

// followRecord brings along the scripts and data that a package installed outside its site directory, or takes them out if they are Spark's.
func (p *planner) followRecord(ctx context.Context, distInfo string) error {
	recorded, err := p.recordedRoots(ctx, distInfo)
	if err != nil {
		return err
	}
	site := path.Dir(distInfo)
	for _, file := range recorded {
		name := file
		for strings.HasPrefix(name, "../") {
			name = name[3:]
		}
		if name == file && !tree.Within("bin", name) || strings.Contains(name, "..") || name == "pyvenv.cfg" || tree.Within(baseDir, name) {
			continue
		}
		source := path.Join(site, file)
		if isSparks(path.Base(distInfo)) {
			if name, ok := p.Env.Locate(source); ok {
				p.Env.Remove(name)
			}
			continue
		}
		if !exists(source) {
			source = path.Join(site, name) // `pip install --target` records where they would have gone
		}
		if err := p.Env.Adopt(ctx, tree.Mount{Source: source, Name: name}); err != nil {
			return err
		}
	}
	return nil
}

// recordedRoots lists the top-level names that a package owns in its site directory, and its files outside that.
func (p *planner) recordedRoots(ctx context.Context, distInfo string) ([]string, error) {
	record := &statcache.File{Path: path.Join(distInfo, "RECORD")}
	if record.Stat, _ = statcache.Of(record.Path); !record.Stat.IsRegular() {
		return nil, nil
	}
	note, err := p.Config.Cache.Note(ctx, record, "roots", func(source *io.SectionReader) (string, error) {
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
