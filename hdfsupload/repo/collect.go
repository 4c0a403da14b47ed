package repo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"sparkship/hdfsupload/wait"
	"sparkship/internal/digest"
)

// Sweep says what Collect may remove.
type Sweep struct {
	OlderThan time.Duration
	// Only, if set, replaces OlderThan.
	Only   []digest.Digest
	DryRun bool
	// Needed returns, by path, why an application may still ask for an item. It is nil where none can.
	Needed func(context.Context, []Item) map[string]string
}

// Kept is an item that the sweep covers, and why it stayed.
type Kept struct {
	Item
	Reason string
}

// Collect removes abandoned uploads, the records that nothing can ask for any more, and the layers that no other
// record names. The Size of what it removed is what that freed.
func (r *Repo) Collect(ctx context.Context, sweep Sweep) (removed []Item, kept []Kept, err error) {
	if !sweep.DryRun {
		r.clearSpool()
		r.Leases.Prune(max(sweep.OlderThan, Grace))
	}
	// Under a full quota, each round makes room for more marks, at the cost of the records' descriptions.
	sources := map[string]string{}
	for {
		gone, kept, err := r.collectOnce(ctx, sweep)
		for _, k := range kept {
			sources[k.Path] = cmp.Or(sources[k.Path], k.Source)
		}
		for i, item := range gone {
			gone[i].Source = cmp.Or(item.Source, sources[item.Path])
		}
		if removed = append(removed, gone...); !errors.As(err, new(unmarked)) || len(gone) == 0 {
			return removed, kept, err
		}
	}
}

// unmarked is a failure to write every mark of removal.
type unmarked struct{ error }

func (r *Repo) collectOnce(ctx context.Context, sweep Sweep) (removed []Item, kept []Kept, err error) {
	defer wait.Announce(r.Log, "`gc` to go through `"+r.Root+"`", 0)()
	inv, err := r.takeInventory(ctx)
	if err != nil {
		return nil, nil, err
	}
	run := strings.ToLower(rand.Text()[:8])
	planned := inv.judge(ctx, sweep, sweep.covered(inv.records), run)
	done := planned
	if len(sweep.Only) == 0 {
		removed = inv.abandoned()
	}
	if !sweep.DryRun {
		garbage := inv.spentMarks()
		for _, temp := range removed {
			garbage = append(garbage, temp.Path)
		}
		if err := r.FS.Remove(ctx, garbage); err != nil {
			return nil, nil, err
		}
		if done, err = r.carryOut(ctx, sweep, inv, planned, run); err != nil && !errors.As(err, new(unmarked)) {
			return removed, nil, err
		}
	}
	gone := map[string]bool{}
	for _, rec := range done.doomed {
		gone[rec.dir] = true
	}
	for _, rec := range inv.records {
		if reason, judged := planned.reasons[rec.dir]; judged && !gone[rec.dir] {
			kept = append(kept, Kept{inv.item(rec), cmp.Or(reason, "it was used, or taken by another `gc`, in the meantime")})
		}
	}
	return append(removed, inv.account(done)...), kept, err
}

// account gives each removed layer's size to the first removed record that names it.
func (inv inventory) account(done verdict) (items []Item) {
	freed := map[copyID]bool{}
	for _, layer := range done.layers {
		freed[layer.id] = true
	}
	// The records may have lost their descriptions to make room, so they are taken from the first inventory.
	gone := map[string]bool{}
	for _, rec := range done.doomed {
		gone[rec.dir] = true
	}
	named := setsOf(done.doomed)
	for _, rec := range inv.records {
		if !gone[rec.dir] || rec.isSet() && named[rec.digest] {
			continue
		}
		item := inv.item(rec)
		for _, c := range inv.layersOf(rec) {
			if freed[c] {
				item.Alone, freed[c] = item.Alone+c.size(), false
			}
		}
		item.Size = item.Alone
		items = append(items, item)
	}
	for _, layer := range done.layers {
		if at := inv.seen[layer.path].ModTime; freed[layer.id] {
			items = append(items, Item{Path: layer.path, Size: layer.id.size(), Created: at, LastUsed: at})
		}
	}
	return items
}
