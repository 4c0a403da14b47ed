package envpack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"path"
	"slices"

	"sparkship/envpack/internal/cut"
	"sparkship/envpack/internal/layout"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/statcache"
)

const mib = 1 << 20

// Each layer costs a submit about three calls to the NameNode, and a node one more download. Against that stands what
// a small change uploads: one bucket. docs/images.md states these limits.
var (
	environmentLimits = cut.Limits{Large: 16 * mib, Bucket: 48 * mib, Tiny: mib, TinyBucket: 16 * mib, Layers: 40}
	localLimits       = cut.Limits{Large: 16 * mib, Bucket: 32 * mib, Layers: 4}
	codeLimits        = cut.Limits{Large: 8 * mib, Bucket: 8 * mib, Layers: 12}
	dataLimits        = cut.Limits{Large: 16 * mib, Bucket: 32 * mib, Layers: 32}
)

// Data up to this size stays one archive under its alias, where Java can read it before any Python has started.
const wholeDataLimit = 64 * mib

// addLayers cuts the image's tree, and adds the launcher that joins it again.
func (im *Image) addLayers(ctx context.Context, cache *statcache.Cache) error {
	if err := im.addLauncher(ctx, cache); err != nil {
		return err
	}
	im.perImage = append([]string{im.layout.HookFiles()[1]}, im.layout.PerImage...)
	found := im.distributions()
	im.Manifest.Packages = map[string]string{}
	for _, d := range slices.Backward(found) {
		im.Manifest.Packages[d.Name] = d.Version
	}
	claims, err := im.claims(ctx, found, cache)
	if err != nil {
		return err
	}
	entries := slices.DeleteFunc(slices.Clone(im.env), func(e *tree.Entry) bool { return im.goesWithManifest(e.Name) })
	var included []*tree.Entry
	entries = slices.DeleteFunc(entries, func(e *tree.Entry) bool {
		if im.layout.Included[e.Name] {
			included = append(included, e)
		}
		return im.layout.Included[e.Name]
	})
	shared, local := cut.Packages(entries, claims, im.layout.Stdlib, environmentLimits, localLimits)
	for _, layer := range shared {
		im.add(Environment, layer).Shareable = true
	}
	for _, layer := range local {
		im.add(Environment, layer).Local = true
	}
	for _, layer := range cut.Files(included, localLimits) {
		im.add(Environment, layer)
	}
	for _, layer := range cut.Files(im.code, codeLimits) {
		im.add(Code, layer)
	}
	return nil
}

// goesWithManifest knows the small files that depend on the import path or on all the packages, and so would spoil any layer for sharing.
func (im *Image) goesWithManifest(name string) bool { return slices.Contains(im.perImage, name) }

func (im *Image) add(kind Kind, entries []*tree.Entry) *Archive {
	a := im.newArchive(kind, entries)
	im.Archives = append(im.Archives, a)
	return a
}

// addLauncher puts the launcher in the interpreter's place, with the files that the framework reads before it starts one.
func (im *Image) addLauncher(ctx context.Context, cache *statcache.Cache) (err error) {
	program := statcache.File{Path: cmp.Or(im.request.Launcher, "/proc/self/exe")}
	if program.Stat, err = statcache.Of(program.Path); err != nil {
		return statcache.Unreadable(program.Path, err)
	}
	if err := cache.Identify(ctx, []*statcache.File{&program}, nil); err != nil {
		return err
	}
	entries := []*tree.Entry{
		{Name: "bin/python", Kind: tree.File, Exec: true, Source: program, Hash: program.Hash, Size: program.Stat.Size},
		{Name: "bin/python3", Kind: tree.Link, Target: "python"},
	}
	for name, text := range im.request.Host.Framework.Files {
		entries = append(entries, textFile(path.Join(layout.OwnDir, name), text))
	}
	tree.Sort(entries)
	im.add(Launcher, entries).named(EnvAlias).Shareable = true
	return nil
}

// addDataLayers cuts data that is large, if a launcher ships to join it.
func (im *Image) addDataLayers(data Data, entries []*tree.Entry) {
	var size int64
	for _, e := range entries {
		size += e.Size
	}
	layers := []cut.Layer{entries}
	if im.Python != nil && size > wholeDataLimit {
		layers = cut.Files(entries, dataLimits)
	}
	for _, layer := range layers {
		a := im.newArchive(DataKind, layer)
		// A cluster refuses one file under two aliases, so equal data is stored again under another name.
		if slices.ContainsFunc(im.Archives, func(other *Archive) bool { return other.Digest == a.Digest }) {
			a.salted(data.Alias)
		}
		if a.Path = data.Path; len(layers) == 1 {
			a.Alias = data.Alias
		} else {
			a.PartOf = data.Alias
		}
		im.Archives = append(im.Archives, a)
	}
}

func textFile(name, text string) *tree.Entry {
	return &tree.Entry{Name: name, Kind: tree.File, Text: text, Hash: sha256.Sum256([]byte(text)), Size: int64(len(text))}
}
