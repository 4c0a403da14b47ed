package repo

import (
	"context"
	"path"
	"slices"
	"time"

	"sparkship/hdfsupload/fsys"
	"sparkship/internal/digest"
)

// Item is an image, a set of shared layers that no image of the user's names, or an archive in format v1. Among what
// Collect removed it may also be an abandoned upload, which has no Digest.
type Item struct {
	Digest       digest.Digest
	Path, Source string
	// Size is that of the user's layers that it names, and Alone of those that no other item names.
	Size, Alone       int64
	Layers            int
	Created, LastUsed time.Time
	// Shared says that every user can read some of its layers.
	Shared, Pinned, Old bool
}

// An inventory is all that is in the user's folders.
type inventory struct {
	view
	// records has the images before the sets.
	records []record
	sets    map[digest.Digest]record
	layers  map[copyID]stored
	temps   []string
}

func (r *Repo) takeInventory(ctx context.Context) (inventory, error) {
	inv := inventory{view: r.newView(), sets: map[digest.Digest]record{}, layers: map[copyID]stored{}}
	areas := []area{r.privateArea(), r.sharedArea(r.User)}
	old := func(a area) area { return area{Dir: path.Join(a.folder(), oldFormat), Owner: a.Owner} }
	paths := []string{r.Root}
	for _, a := range areas {
		paths = append(paths, a.folder(), fsys.Children(a.Dir), fsys.Children(a.layers()), fsys.Children(a.records()), fsys.Children(old(a).Dir))
	}
	if err := inv.look(ctx, paths); err != nil {
		return inv, err
	}
	paths = nil
	for _, a := range areas {
		if err := inv.checkArea(a, old(a).Dir); err != nil {
			return inv, err
		}
		for _, dir := range []string{a.records(), old(a).Dir} {
			for name, info := range inv.children(dir) {
				if _, ok := digest.Parse(name); info.Mode.IsDir() && (ok || isTemp(name)) {
					paths = append(paths, fsys.Children(path.Join(dir, name)))
				}
			}
		}
	}
	if len(paths) > 0 {
		// The root has other users' marks of use.
		if err := inv.look(ctx, append(paths, fsys.Children(r.Root))); err != nil {
			return inv, err
		}
	}
	for _, a := range areas {
		for _, d := range inv.recordsIn(a.records()) {
			if inv.records = append(inv.records, inv.record(a, d)); a.Shared {
				inv.sets[d] = inv.records[len(inv.records)-1]
			}
		}
		for _, d := range inv.recordsIn(old(a).Dir) {
			inv.records = append(inv.records, inv.oldRecord(old(a), d))
		}
		for name := range inv.children(a.layers()) {
			if _, c, ok := parseLayerName(name); ok {
				inv.layers[c] = stored{a, path.Join(a.layers(), name), c}
			}
		}
		inv.addTemps(a.layers(), a.records(), old(a).Dir)
	}
	for _, rec := range inv.records {
		inv.addTemps(rec.dir)
	}
	return inv, nil
}

func (inv *inventory) addTemps(dirs ...string) {
	for _, dir := range dirs {
		for name := range inv.children(dir) {
			if isTemp(name) {
				inv.temps = append(inv.temps, path.Join(dir, name))
			}
		}
	}
}

// layersOf returns the user's layers that a record names, itself or through its sets.
func (inv inventory) layersOf(rec record) []copyID {
	copies := slices.Clone(rec.copies)
	for _, set := range rec.sets {
		copies = append(copies, inv.sets[set].copies...)
	}
	slices.Sort(copies)
	return slices.DeleteFunc(slices.Compact(copies), func(c copyID) bool { return inv.layers[c].id == "" })
}

func (inv inventory) item(rec record) Item {
	item := Item{
		Digest: rec.digest, Path: rec.dir, Source: decodeSource(rec.sourceMarks), Created: rec.created, LastUsed: rec.lastUsed,
		Shared: rec.area.Shared, Pinned: rec.pinned,
	}
	if rec.isOld() {
		size := inv.seen[rec.archive].Size
		item.Path, item.Size, item.Alone, item.Layers, item.Old = rec.archive, size, size, 1, true
	} else if rec.isSet() {
		item.Source = "shared layers"
	}
	for _, c := range inv.layersOf(rec) {
		item.Size, item.Layers, item.Shared = item.Size+c.size(), item.Layers+1, item.Shared || inv.layers[c].area.Shared
	}
	return item
}

// setsOf returns the sets that some of records name.
func setsOf(records []record) map[digest.Digest]bool {
	sets := map[digest.Digest]bool{}
	for _, rec := range records {
		for _, set := range rec.sets {
			sets[set] = true
		}
	}
	return sets
}

// List returns the user's items, less those whose upload has not finished.
func (r *Repo) List(ctx context.Context) (items []Item, err error) {
	inv, err := r.takeInventory(ctx)
	if err != nil {
		return nil, err
	}
	named := setsOf(inv.records)
	listed := slices.DeleteFunc(inv.records, func(rec record) bool {
		return !rec.complete && len(rec.manifests) == 0 && (!rec.isSet() || named[rec.digest])
	})
	users := map[copyID]int{}
	for _, rec := range listed {
		for _, c := range inv.layersOf(rec) {
			users[c]++
		}
	}
	for _, rec := range listed {
		item := inv.item(rec)
		for _, c := range inv.layersOf(rec) {
			if users[c] == 1 {
				item.Alone += c.size()
			}
		}
		items = append(items, item)
	}
	return items, nil
}
