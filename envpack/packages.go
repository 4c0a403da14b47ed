package envpack

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/rewrite"
	"sparkship/envpack/internal/tree"
)

// Package is an installed distribution. Size is what its files add to the archives, before compression.
type Package struct {
	Name, Version string
	Size          int64
}

// Packages lists the packages that travel, largest first.
func (im *Image) Packages() []Package {
	sizes := map[string]int64{}
	for _, e := range im.allEntries() {
		sizes[e.Name] = e.Size
	}
	var packages []Package
	for _, found := range im.distributions() {
		for _, name := range found.files() {
			found.Size += sizes[name]
			delete(sizes, name) // conda and pip may both claim it
		}
		packages = append(packages, found.Package)
	}
	slices.SortFunc(packages, func(a, b Package) int { return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Name, b.Name)) })
	return packages
}

type distribution struct {
	Package
	files func() []string // names in the archive
}

// distributions reads names and versions off file names. Python's own metadata comes first, as it knows what pip has replaced.
func (im *Image) distributions() (found []distribution) {
	seen := map[string]bool{}
	add := func(name, version string, files func() []string) {
		if name = strings.ToLower(strings.ReplaceAll(name, "_", "-")); !seen[name] && !im.request.Host.Framework.Supplies(name) && version != "" {
			seen[name] = true
			found = append(found, distribution{Package{Name: name, Version: version}, files})
		}
	}
	for _, e := range im.allEntries() {
		extension := path.Ext(e.Name)
		if extension != ".dist-info" && extension != ".egg-info" || strings.Contains(e.Name, "_vendor/") {
			continue
		}
		parts := append(strings.Split(strings.TrimSuffix(path.Base(e.Name), extension), "-"), "")
		add(parts[0], parts[1], func() []string { return recordedFiles(e) })
	}
	if im.layout.Conda == "" {
		return found
	}
	meta := path.Join(im.layout.Conda, "conda-meta")
	records, _ := os.ReadDir(meta)
	for _, record := range records {
		// NAME-VERSION-BUILD.json
		if parts := strings.Split(record.Name(), "-"); len(parts) >= 3 && path.Ext(record.Name()) == ".json" {
			add(strings.Join(parts[:len(parts)-2], "-"), parts[len(parts)-2], func() []string {
				return condaFiles(path.Join(meta, record.Name()), im.layout.CondaName)
			})
		}
	}
	return found
}

func recordedFiles(distInfo *tree.Entry) []string {
	record, err := os.Open(path.Join(distInfo.Source.Path, "RECORD"))
	if err != nil {
		return nil
	}
	defer record.Close()
	files, _ := rewrite.Recorded(record)
	return under(path.Dir(distInfo.Name), files)
}

func condaFiles(record, dir string) []string {
	var listed struct{ Files []string }
	if text, err := os.ReadFile(record); err != nil || json.Unmarshal(text, &listed) != nil {
		return nil
	}
	return under(dir, listed.Files)
}

func under(dir string, files []string) []string {
	for i, file := range files {
		files[i] = path.Join(dir, file)
	}
	return files
}
