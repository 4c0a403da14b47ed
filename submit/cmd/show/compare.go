package show

import (
	"cmp"
	"maps"
	"slices"

	"sparkship/envpack/assembly"
	"sparkship/internal/digest"
)

// A difference is what `show --json` prints for two images.
type difference struct {
	From    digest.Digest `json:"from"`
	To      digest.Digest `json:"to"`
	Changes []change      `json:"changes"`
}

// A change has no From if the thing was added, and no To if it was removed.
type change struct {
	Section string `json:"section"`
	Name    string `json:"name,omitempty"`
	From    string `json:"from"`
	To      string `json:"to"`
}

func compare(a, b image) difference {
	d := difference{From: a.Digest, To: b.Digest, Changes: []change{}}
	for i, fact := range a.facts() {
		d.add(fact[0], map[string]string{"": fact[1]}, map[string]string{"": b.facts()[i][1]})
	}
	d.add("packages", a.manifest.Packages, b.manifest.Packages)
	d.add("files", a.fileHashes(), b.fileHashes())
	d.add("data", a.dataHashes(), b.dataHashes())
	// These show what no version does, such as an edit in site-packages.
	d.add("layers", a.layerHashes(), b.layerHashes())
	return d
}

func (d *difference) add(section string, from, to map[string]string) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if from[name] != to[name] {
			d.Changes = append(d.Changes, change{section, name, from[name], to[name]})
		}
	}
}

func (im image) fileHashes() map[string]string {
	hashes := map[string]string{}
	for _, file := range im.Files {
		hashes[file.Name] = file.Hash
	}
	return hashes
}

func (im image) dataHashes() map[string]string {
	hashes := map[string]string{}
	for _, l := range im.manifest.Layers {
		if alias := cmp.Or(l.PartOf, l.Alias); l.Kind == assembly.Data {
			hashes[alias] = digest.Of([]byte(hashes[alias] + l.Digest.String())).Short()
		}
	}
	return hashes
}

// layerHashes leaves out the manifest's own layer, which differs whenever anything does.
func (im image) layerHashes() map[string]string {
	hashes := map[string]string{}
	for _, l := range im.manifest.Layers {
		hashes[string(l.Kind)+" "+l.Digest.Short()] = l.Digest.String()
	}
	if im.Python != nil {
		hashes["the import path and other settings for the start"] = im.manifest.Beside.String()
	}
	return hashes
}

func (d difference) rows() []string {
	var t table
	t.add("images", d.From.Short()+" -> "+d.To.Short())
	if d.From == d.To {
		t.add("images", "are the same")
	}
	for _, c := range d.Changes {
		t.add(c.Section, c.String())
	}
	return t.rows
}

func (c change) String() string {
	name, hasVersion := c.Name, c.Section == "packages"
	if hasVersion {
		name += " " + cmp.Or(c.From, c.To)
	}
	switch {
	case c.Name == "":
		return cmp.Or(c.From, "none") + " -> " + cmp.Or(c.To, "none")
	case c.From == "":
		return name + " added"
	case c.To == "":
		return name + " removed"
	case hasVersion:
		return name + " -> " + c.To
	}
	return name + " changed"
}
