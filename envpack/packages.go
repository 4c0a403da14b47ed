package envpack

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/find"
	"sparkship/envpack/internal/cut"
	"sparkship/envpack/internal/rewrite"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/statcache"
)

// Package is an installed distribution. Size is what its files add to the archives, before compression.
type Package struct {
	Name, Version string
	Size          int64
}

// Packages lists the packages that travel, largest first.
func (im *Image) Packages() []Package {
	sizes := map[string]int64{}
	for _, e := range slices.Concat(im.env, im.code) {
		sizes[e.Name] = e.Size
	}
	var packages []Package
	seen := map[string]bool{}
	for _, found := range im.distributions() {
		if seen[found.Name] {
			continue
		}
		seen[found.Name] = true
		if record, err := os.Open(found.record); err == nil {
			for _, name := range found.files(record) {
				found.Size += sizes[name]
				delete(sizes, name) // conda and pip may both claim it
			}
			record.Close()
		}
		packages = append(packages, found.Package)
	}
	slices.SortFunc(packages, func(a, b Package) int { return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Name, b.Name)) })
	return packages
}

// A distribution is one installer's record of a package.
type distribution struct {
	Package
	// record is the file on this host that lists its files, from dir in the tree. metadata is its directory there.
	record, dir, metadata string
	conda                 bool
}

func canonical(name string) string {
	return strings.ToLower(strings.ReplaceAll(name, "_", "-"))
}

// distributions reads names and versions off file names. Python's own metadata comes first, as it knows what pip has replaced.
func (im *Image) distributions() (found []distribution) {
	add := func(name, version string, d distribution) {
		if d.Name, d.Version = canonical(name), version; version != "" && !im.request.Host.Framework.Supplies(d.Name) {
			found = append(found, d)
		}
	}
	for _, entries := range [][]*tree.Entry{im.env, im.code} {
		for _, e := range entries {
			if !strings.HasSuffix(e.Name, ".dist-info") && !strings.HasSuffix(e.Name, ".egg-info") || strings.Contains(e.Name, "_vendor/") {
				continue
			}
			parts := append(strings.Split(strings.TrimSuffix(path.Base(e.Name), path.Ext(e.Name)), "-"), "")
			add(parts[0], parts[1], distribution{record: e.Source.Path + "/RECORD", dir: path.Dir(e.Name), metadata: e.Name})
		}
	}
	if im.layout.Conda == "" {
		return found
	}
	meta := path.Join(im.layout.Conda, "conda-meta")
	records, _ := os.ReadDir(meta)
	for _, record := range records {
		// NAME-VERSION-BUILD.json
		if parts := strings.Split(record.Name(), "-"); len(parts) >= 3 && path.Ext(record.Name()) == ".json" {
			add(strings.Join(parts[:len(parts)-2], "-"), parts[len(parts)-2],
				distribution{record: path.Join(meta, record.Name()), dir: im.layout.CondaName, conda: true})
		}
	}
	return found
}

// files returns the names in the tree that a record lists. One that cannot be read lists none.
func (d distribution) files(record io.Reader) []string {
	var listed struct{ Files []string }
	if d.conda {
		_ = json.NewDecoder(record).Decode(&listed)
	} else {
		listed.Files, _ = rewrite.Recorded(record)
	}
	for i, file := range listed.Files {
		listed.Files[i] = path.Join(d.dir, file)
	}
	return listed.Files
}

// claims says what each package owns. It reads only the records that have changed.
func (im *Image) claims(ctx context.Context, found []distribution, cache *statcache.Cache) ([]cut.Claim, error) {
	claims := make([]cut.Claim, len(found))
	for i, d := range found {
		claims[i] = cut.Claim{Package: d.Name, Conda: d.conda, Local: !d.conda && find.IsLocalInstall(path.Dir(d.record))}
		record := &statcache.File{Path: d.record}
		if record.Stat, _ = statcache.Of(d.record); record.Stat.IsRegular() {
			note, err := cache.Note(ctx, record, "owns "+d.dir, func(source *io.SectionReader) (string, error) { return roots(d.files(source)), nil })
			if err != nil {
				return nil, err
			}
			claims[i].Roots = strings.Split(note, "\x00")
		}
		if !d.conda && cut.Root(d.metadata) == d.metadata {
			claims[i].Roots = append(claims[i].Roots, d.metadata)
		} else if !d.conda {
			claims[i].Roots = nil // It is bundled inside another package.
		}
	}
	return claims, nil
}

func roots(files []string) string {
	files = slices.DeleteFunc(files, func(name string) bool { return strings.Contains(name, "__pycache__/") })
	for i, name := range files {
		files[i] = cut.Root(name)
	}
	slices.Sort(files)
	return strings.Join(slices.Compact(files), "\x00")
}
