package repo

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
)

// maxOutdatedUses is how many marks short-lived hosts may leave in a record before they are cleared.
const maxOutdatedUses = 16

// carryOut is the only way in which anything published goes. It marks what is planned, takes the inventory again, and
// removes what is marked and still unneeded. A submit writes first and then looks for marks, so one sees the other.
func (r *Repo) carryOut(ctx context.Context, sweep Sweep, before inventory, planned verdict, run string) (done verdict, err error) {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	unlock, ok := r.Leases.Seize(gcPrefix + run)
	defer unlock()
	if !ok {
		return done, errors.New("cannot lock a file on this host")
	}
	var retirements []string
	for _, set := range planned.retiring {
		retirements = append(retirements, path.Join(set.dir, retiredName))
	}
	if err := r.FS.Touch(ctx, retirements); err != nil {
		r.Log.Debug().Err(err).Msg("could not withdraw a set; the next `gc` tries again")
	}
	cluttered := slices.DeleteFunc(slices.Clone(before.records), func(rec record) bool { return len(rec.outdatedUses()) <= maxOutdatedUses })
	marks := r.removalMarks(slices.Concat(planned.doomed, cluttered), planned.layers, run)
	if len(marks) == 0 {
		return done, nil
	}
	markErr := r.writeMarks(ctx, marks, planned.doomed)
	inv, err := r.takeInventory(ctx)
	if err != nil {
		r.cleanUp(ctx, r.FS, marks)
		return done, err
	}

	keys := inv.keysMarkedBy(run)
	marked := func(rec record) bool {
		return rec.isOld() && inv.has(path.Join(rec.dir, removalPrefix+run)) || !rec.isOld() && keys[recordKey(rec.digest)]
	}
	done = inv.judge(ctx, sweep, slices.DeleteFunc(sweep.covered(inv.records), func(rec record) bool { return !marked(rec) }), run)
	done.layers = slices.DeleteFunc(done.layers, func(layer stored) bool { return !keys[layer.id.key()] })
	// The layers go first: a record without them is mended by its next submit, or removed by the next `gc`.
	var layers, rest []string
	for _, layer := range done.layers {
		layers = append(layers, layer.path)
	}
	for _, rec := range inv.records {
		if marked(rec) {
			rest = append(rest, rec.outdatedUses()...)
		}
	}
	for _, rec := range done.doomed {
		rest = append(rest, rec.dir)
		for _, use := range rec.uses {
			if path.Dir(use.path) == r.Root {
				rest = append(rest, use.path)
			}
		}
	}
	// After a failure the marks stay until they run out, since a call that was cut off may still take effect.
	for _, paths := range [][]string{layers, rest, marks} {
		if err := r.FS.Remove(ctx, paths); err != nil {
			return verdict{}, err
		}
	}
	if markErr != nil && slices.ContainsFunc(marks, func(mark string) bool { return !inv.has(mark) && inv.has(path.Dir(mark)) }) {
		return done, unmarked{markErr}
	}
	return done, nil
}

// removalMarks returns the names that announce a removal.
func (r *Repo) removalMarks(records []record, layers []stored, run string) (marks []string) {
	keys, listed := map[area][]key{}, map[copyID]bool{}
	for _, layer := range layers {
		listed[layer.id] = true
	}
	// A record stands beside its layers, so that the first marks are of use if the quota allows no more.
	for _, rec := range records {
		if rec.isOld() {
			// 0.1.0 takes this for the mark of another host, and waits.
			marks = append(marks, path.Join(rec.dir, removalPrefix+run))
			continue
		}
		keys[rec.area] = append(keys[rec.area], recordKey(rec.digest))
		for _, c := range rec.copies {
			if listed[c] {
				keys[rec.area], listed[c] = append(keys[rec.area], c.key()), false
			}
		}
	}
	for _, layer := range layers {
		if listed[layer.id] {
			keys[layer.area] = append(keys[layer.area], layer.id.key())
		}
	}
	// A set goes only after the images that name it.
	for _, a := range []area{r.privateArea(), r.sharedArea(r.User)} {
		marks = append(marks, listMarks(path.Join(a.Dir, r.runPrefix(run)), keys[a], keysPerMark)...)
	}
	return marks
}

func (r *Repo) runPrefix(run string) string { return gcPrefix + r.Leases.Host + "-" + run + "-" }

// writeMarks makes room if it must: a full name quota is just when something has to go.
func (r *Repo) writeMarks(ctx context.Context, marks []string, doomed []record) error {
	err := r.FS.Touch(ctx, marks)
	if err == nil || !strings.Contains(err.Error(), "quota") {
		return err
	}
	var dispensable []string
	for _, rec := range doomed {
		dispensable = append(dispensable, rec.sourceMarks...)
	}
	if len(dispensable) == 0 || r.FS.Remove(ctx, dispensable) != nil {
		return err
	}
	// One call writes its marks in any order, and only the first is sure to name a record that can go.
	if err := r.FS.Touch(ctx, marks[:1]); err != nil {
		return err
	}
	return r.FS.Touch(ctx, marks[1:])
}

// keysMarkedBy returns what the marks of one `gc`, as far as they show, announce.
func (inv inventory) keysMarkedBy(run string) map[key]bool {
	keys := map[key]bool{}
	for _, a := range []area{inv.privateArea(), inv.sharedArea(inv.User)} {
		for name := range inv.children(a.Dir) {
			if list, ok := strings.CutPrefix(name, inv.runPrefix(run)); ok {
				for k := range strings.SplitSeq(list, "_") {
					keys[key(k)] = true
				}
			}
		}
	}
	return keys
}
