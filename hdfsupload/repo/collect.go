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

// maxOutdatedUses is how many marks short-lived hosts may leave beside an archive before they are cleared.
const maxOutdatedUses = 16

// Sweep says what Collect may remove.
type Sweep struct {
	OlderThan time.Duration
	DryRun    bool
	// Needed returns, by path, why an application may still ask for an item. It is nil where none can.
	Needed func(context.Context, []Item) map[string]string
}

// Kept is an archive that was old enough to go, and why it stayed.
type Kept struct {
	Item
	Reason string
}

// Collect removes abandoned uploads and the archives that nothing can ask for any more.
func (r *Repo) Collect(ctx context.Context, sweep Sweep) (removed []Item, kept []Kept, err error) {
	entries, temps, err := r.inventory(ctx)
	if err != nil {
		return nil, nil, err
	}
	if removed, err = r.collectTemps(ctx, temps, sweep.DryRun); err != nil {
		return nil, nil, err
	}
	for batch := range slices.Chunk(entries, batchSize) {
		gone, stayed, err := r.collectArchives(ctx, batch, sweep)
		if removed, kept = append(removed, gone...), append(kept, stayed...); err != nil {
			return removed, kept, err
		}
	}
	return removed, kept, nil
}

func (s Sweep) covers(e entry) bool {
	return s.OlderThan == 0 || time.Since(e.LastUsed) > s.OlderThan
}

func (r *Repo) collectArchives(ctx context.Context, entries []entry, sweep Sweep) (removed []Item, kept []Kept, err error) {
	reasons, release := r.judge(ctx, entries, sweep)
	defer release()
	doomed := func(e entry) bool {
		reason, considered := reasons[e.Path]
		return considered && reason == "" && sweep.covers(e) && r.objection(e) == ""
	}
	gone := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !doomed(e) })
	if !sweep.DryRun {
		untouched := func(e entry) bool { return !doomed(e) && len(e.outdatedUses()) <= maxOutdatedUses }
		gone, err = r.retire(ctx, slices.DeleteFunc(slices.Clone(entries), untouched), doomed)
	}
	for _, e := range entries {
		switch reason, considered := reasons[e.Path]; {
		case slices.ContainsFunc(gone, func(g entry) bool { return g.dir == e.dir }):
			removed = append(removed, e.Item)
			r.Leases.Forget(e.Digest)
		case reason != "":
			kept = append(kept, Kept{e.Item, reason})
		case considered && err == nil:
			kept = append(kept, Kept{e.Item, "it was used, or taken by another `gc`, in the meantime"})
		}
	}
	return removed, kept, err
}

// judge returns, for the path of each entry that is old enough, why it must stay, or "". Until release, no submit of
// this host can start on one that may go.
func (r *Repo) judge(ctx context.Context, entries []entry, sweep Sweep) (reasons map[string]string, release func()) {
	var candidates []Item
	reasons, seized := map[string]string{}, map[string]func(){}
	for _, e := range entries {
		if !sweep.covers(e) {
			continue
		}
		if reasons[e.Path] = r.objection(e); reasons[e.Path] != "" {
			continue
		}
		if seized[e.Digest] == nil {
			unlock, ok := r.Leases.Seize(e.Digest)
			if !ok {
				reasons[e.Path] = "a submit on this host is using it"
				continue
			}
			seized[e.Digest] = unlock
		}
		candidates = append(candidates, e.Item)
	}
	// Only now has every submit of this host either reached YARN or been shut out.
	if sweep.Needed != nil && len(candidates) > 0 {
		maps.Copy(reasons, sweep.Needed(ctx, candidates))
	}
	return reasons, func() {
		for _, unlock := range seized {
			unlock()
		}
	}
}

// objection returns what the store itself has against the removal of e, or "".
func (r *Repo) objection(e entry) string {
	switch {
	case e.stranger != "":
		return fmt.Sprintf("sparkship did not make `%s` beside it", e.stranger)
	case r.byOthers(e.uses, Grace):
		return fmt.Sprintf("another host or user has used it in the last %.0f hours", Grace.Hours())
	}
	return ""
}

func (r *Repo) collectTemps(ctx context.Context, temps []Item, dryRun bool) (abandoned []Item, err error) {
	var paths []string
	for _, temp := range temps {
		name := path.Base(temp.Path)
		if strings.HasPrefix(name, fsys.TempPrefix+r.Leases.Host+"-") {
			release, ok := r.Leases.Seize(name)
			if !ok {
				continue
			}
			release()
		} else if time.Since(temp.LastUsed) < Grace {
			continue
		}
		abandoned, paths = append(abandoned, temp), append(paths, temp.Path)
	}
	if dryRun || len(paths) == 0 {
		return abandoned, nil
	}
	return abandoned, r.FS.Remove(ctx, paths)
}
