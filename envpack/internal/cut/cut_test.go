package cut

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sparkship/envpack/internal/tree"
)

const site = "lib/python3.11/site-packages/"

var (
	roomy = Limits{Large: 100, Bucket: 200, Tiny: 20, TinyBucket: 50, Layers: 1000}
	tight = Limits{Large: 100, Bucket: 200, Tiny: 20, TinyBucket: 50, Layers: 5}
)

// An environment maps each package to the size of its files. Every third one is the user's own.
type environment map[int]int64

var environments = rapid.Custom(func(t *rapid.T) environment {
	return rapid.MapOfN(rapid.IntRange(0, 300), rapid.OneOf(rapid.Int64Range(0, 15), rapid.Int64Range(0, 100)), 1, 80).Draw(t, "sizes")
})

func isOwn(id int) bool { return id%3 == 0 }

func (env environment) tree() ([]*tree.Entry, []Claim) {
	t := tree.New(tree.Config{})
	var claims []Claim
	for id, size := range env {
		name := fmt.Sprint("pkg", id)
		claim := Claim{Package: name, Local: isOwn(id)}
		for _, file := range []string{site + name + "/a.py", site + name + "/deep/b.so", site + name + ".libs/c.so", "bin/" + name} {
			t.PutText(file, "")
			t.Get(file).Size, t.Get(file).Hash[0] = size, byte(size)
			claim.Roots = append(claim.Roots, Root(file))
		}
		t.AddDir(site + name + "/empty")
		claims = append(claims, claim)
	}
	entries := slices.Collect(t.All())
	tree.Sort(entries)
	return entries, claims
}

func (env environment) cut(limits Limits) []Layer {
	entries, claims := env.tree()
	shared, local := Packages(entries, claims, "lib/python3.11", limits, limits)
	return append(shared, local...)
}

func sizeOfLayer(layer Layer) (size int64) {
	for _, e := range layer {
		size += e.Size
	}
	return size
}

// moved returns the layers of after that before lacks.
func moved(before, after []Layer) []Layer {
	return slices.DeleteFunc(slices.Clone(after), func(layer Layer) bool {
		return slices.ContainsFunc(before, func(old Layer) bool { return tree.Digest(old) == tree.Digest(layer) })
	})
}

func wantWhole(t *rapid.T, entries []*tree.Entry, layers []Layer) {
	var got, want []string
	parents := map[string]bool{}
	for _, e := range slices.Concat(layers...) {
		got = append(got, e.Name)
		for dir := path.Dir(e.Name); dir != "."; dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	for _, e := range entries {
		want = append(want, e.Name)
	}
	if got = slices.Sorted(slices.Values(slices.AppendSeq(got, maps.Keys(parents)))); !slices.Equal(got, want) {
		t.Fatalf("the layers hold %q, want %q", got, want)
	}
}

func TestEachEntryIsInOneLayerAndNoPackageIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := environments.Draw(t, "environment")
		entries, claims := env.tree()
		shared, local := Packages(entries, claims, "lib/python3.11", tight, tight)
		wantWhole(t, entries, slices.Concat(shared, local))
		if len(shared) > tight.Layers || len(local) > tight.Layers {
			t.Fatalf("%d and %d layers", len(shared), len(local))
		}
		layerOf := map[int]int{}
		for at, layer := range slices.Concat(shared, local) {
			for _, e := range layer {
				var id int
				_, _ = fmt.Sscanf(e.Name[strings.Index(e.Name, "pkg"):], "pkg%d", &id)
				if other, seen := layerOf[id]; seen && other != at || isOwn(id) != (at >= len(shared)) {
					t.Fatalf("%s is in the wrong layer", e.Name)
				}
				layerOf[id] = at
			}
		}
		if again := moved(env.cut(tight), env.cut(tight)); len(again) > 0 {
			t.Fatal("the cut depends on the order of the claims")
		}
	})
}

func TestAChangedPackageMovesOnlyItsBuckets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := environments.Draw(t, "environment")
		before := env.cut(roomy)
		id := rapid.OneOf(rapid.IntRange(0, 300), rapid.SampledFrom(slices.Sorted(maps.Keys(env)))).Draw(t, "package")
		old := env[id]
		if env[id] = rapid.Int64Range(-1, 100).Draw(t, "size"); env[id] < 0 {
			delete(env, id)
		}
		layers := moved(before, env.cut(roomy))
		limit := roomy.TinyBucket + 4*env[id]
		if 4*max(old, env[id]) >= roomy.Tiny {
			limit += roomy.Bucket
		}
		if bytes := sizeOfLayer(slices.Concat(layers...)); bytes > limit {
			t.Fatalf("%d layers of %d bytes moved", len(layers), bytes)
		}
	})
}

func TestALargePackageHasOneLayerInAnyEnvironment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := environments.Draw(t, "environment")
		env[1000] = roomy.Large
		if missing := moved(env.cut(roomy), environment{1000: roomy.Large}.cut(roomy)); len(missing) > 0 {
			t.Fatal("its layer depends on the other packages")
		}
	})
}

func TestAnEditedFileMovesOneLayer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entries, _ := environments.Draw(t, "files").tree()
		limits := rapid.SampledFrom([]Limits{roomy, tight}).Draw(t, "limits")
		before := Files(entries, limits)
		wantWhole(t, entries, before)

		edited := slices.Clone(entries)
		at := slices.Index(edited, rapid.SampledFrom(entries).Filter(func(e *tree.Entry) bool { return e.Kind == tree.File }).Draw(t, "file"))
		edited[at] = &tree.Entry{Name: edited[at].Name, Kind: tree.File, Size: edited[at].Size, Hash: [32]byte{1: 1}}
		if layers := moved(before, Files(edited, limits)); len(layers) != 1 || len(before) > limits.Layers {
			t.Fatalf("%d of %d layers moved", len(layers), len(before))
		}
	})
}

func TestWhoOwnsASharedDirectory(t *testing.T) {
	got := owners([]Claim{
		{Package: "six", Roots: []string{"six.py"}},
		{Package: "old-six", Roots: []string{"six.py", "bin/old"}, Conda: true},
		{Package: "protobuf", Roots: []string{"google", "team"}},
		{Package: "auth", Roots: []string{"google"}},
		{Package: "mine", Roots: []string{"team"}, Local: true},
	})
	want := map[string]owner{"six.py": {name: "six"}, "bin/old": {name: "old-six", conda: true}, "google": {name: "google"}, "team": {name: "team", local: true}}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
