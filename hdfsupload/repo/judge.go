package repo

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"sparkship/hdfsupload/fsys"
)

// newLayerGrace is how long a layer that no record names yet is left to the submit that has uploaded it.
const newLayerGrace = time.Hour

// A verdict is what may go, as far as one inventory shows.
type verdict struct {
	doomed []record
	// reasons says, by directory, why a record that the sweep covers must stay.
	reasons map[string]string
	// retiring are sets that other users must first stop being given.
	retiring []record
	layers   []stored
}

// covered returns the records that a sweep is about.
func (s Sweep) covered(records []record) []record {
	if len(s.Only) == 0 {
		return slices.DeleteFunc(slices.Clone(records), func(rec record) bool { return s.OlderThan > 0 && time.Since(rec.lastUsed) <= s.OlderThan })
	}
	unasked := func(rec record) bool { return !slices.Contains(s.Only, rec.digest) }
	sets := setsOf(slices.DeleteFunc(slices.Clone(records), unasked))
	return slices.DeleteFunc(slices.Clone(records), func(rec record) bool { return unasked(rec) && (!rec.isSet() || !sets[rec.digest]) })
}

// judge decides about candidates, which are among the inventory's records. run names this `gc` in its marks.
func (inv inventory) judge(ctx context.Context, sweep Sweep, candidates []record, run string) verdict {
	vd := verdict{reasons: map[string]string{}}
	var unopposed []Item
	for _, rec := range candidates {
		if vd.reasons[rec.dir] = inv.objection(rec, run); vd.reasons[rec.dir] == "" {
			// Other users' jobs carry the tag of a set, never that of an image.
			unopposed = append(unopposed, Item{Digest: rec.digest, Path: rec.dir, Shared: rec.area.Shared})
		}
	}
	// YARN is asked after the leases: a submit of this host that has ended by now has reached it.
	if sweep.Needed != nil && len(unopposed) > 0 {
		maps.Copy(vd.reasons, sweep.Needed(ctx, unopposed))
	}
	stays := func(rec record) bool {
		reason, judged := vd.reasons[rec.dir]
		return !judged || reason != ""
	}
	needed := setsOf(slices.DeleteFunc(slices.Clone(inv.records), func(rec record) bool { return !stays(rec) }))
	for _, rec := range candidates {
		switch {
		case rec.isSet() && needed[rec.digest]:
			delete(vd.reasons, rec.dir)
		case stays(rec):
		case rec.isSet() && inv.seen[inv.Root].Mode&0o002 == 0 && (rec.retired.IsZero() || time.Since(rec.retired) < Grace):
			vd.reasons[rec.dir] = fmt.Sprintf("other users cannot record their use in this root, so it goes %.0f hours after they were last offered it", Grace.Hours())
			if rec.retired.IsZero() {
				vd.retiring = append(vd.retiring, rec)
			}
		default:
			vd.doomed = append(vd.doomed, rec)
		}
	}
	vd.layers = inv.unneededLayers(stays, len(sweep.Only) == 0)
	return vd
}

// objection returns what the store and this host have against the removal of rec, or "".
func (inv inventory) objection(rec record, run string) string {
	switch {
	case rec.pinned:
		return "it is pinned"
	case rec.stranger != "":
		return fmt.Sprintf("sparkship did not make `%s` in its directory", rec.stranger)
	case byOthers(inv.Leases.Host, rec.uses, Grace):
		return fmt.Sprintf("another host or user has used it in the last %.0f hours", Grace.Hours())
	case byOthers(run, rec.removals, removalLifetime):
		return "another `gc` is removing it"
	case inv.Leases.InUse(rec.digest.String()):
		return "a submit on this host is using it"
	}
	return ""
}

// unneededLayers returns the layers that only doomed records name, in their order, and with orphans those that none does.
func (inv inventory) unneededLayers(stays func(record) bool, orphans bool) (layers []stored) {
	left := maps.Clone(inv.layers)
	for _, rec := range inv.records {
		if stays(rec) {
			for _, c := range rec.copies {
				delete(left, c)
			}
		}
	}
	for _, rec := range inv.records {
		for _, c := range rec.copies {
			if layer, ok := left[c]; ok {
				layers = append(layers, layer)
				delete(left, c)
			}
		}
	}
	for _, c := range slices.Sorted(maps.Keys(left)) {
		if orphans && time.Since(inv.seen[left[c].path].ModTime) > newLayerGrace {
			layers = append(layers, left[c])
		}
	}
	return layers
}

// abandoned returns the uploads whose submits have died: this host's at once, and others' after Grace.
func (inv inventory) abandoned() (items []Item) {
	for _, temp := range inv.temps {
		name, info := strings.TrimSuffix(path.Base(temp), fsys.CopyingSuffix), inv.seen[temp]
		ours := strings.HasPrefix(name, fsys.TempPrefix+inv.Leases.Host+"-")
		if ours && !inv.Leases.InUse(name) || !ours && time.Since(info.ModTime) > Grace {
			item := Item{Path: temp, Created: info.ModTime, LastUsed: info.ModTime}
			if !info.Mode.IsDir() {
				item.Size = info.Size
			}
			for _, child := range inv.children(temp) {
				item.Size += child.Size
			}
			items = append(items, item)
		}
	}
	return items
}

// spentMarks returns the marks of removal that have run out, and those of damage to what is no longer there.
func (inv inventory) spentMarks() (marks []string) {
	present := map[key]bool{}
	for c := range inv.layers {
		present[c.key()] = true
	}
	for _, rec := range inv.records {
		for _, c := range rec.manifests {
			present[c.key()] = true
		}
	}
	for _, a := range []area{inv.privateArea(), inv.sharedArea(inv.User)} {
		for name, info := range inv.children(a.Dir) {
			k, damaged := strings.CutPrefix(name, damagedPrefix)
			if time.Since(info.ModTime) > removalLifetime && (strings.HasPrefix(name, gcPrefix) || damaged && !present[key(k)]) {
				marks = append(marks, path.Join(a.Dir, name))
			}
		}
	}
	return marks
}
