package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/wait"
	"sparkship/internal/clock"
)

const (
	// gcPatience is how long a submit waits for a `gc` that is deciding about its image.
	gcPatience = 30 * time.Second
	gcPause    = 200 * time.Millisecond
)

// claim makes sure that no `gc` can take the parts away any more. That is so once a look shows no mark of removal on
// them and, after that, the records, this host's recent marks of use and the layers. It returns false if something
// has gone, and the image needs a new plan.
func (p *publisher) claim(ctx context.Context, parts []*part) (v view, claimed bool, err error) {
	defer wait.Announce(p.Log, "`gc`, which is deciding about this image", gcPatience)()
	if err := p.hold(ctx, parts); err != nil {
		return v, false, err
	}
	marked := false
	var markErr error
	for start := time.Now(); ; {
		if v, err = p.lookAt(ctx, parts); err != nil {
			return v, false, err
		}
		if i := slices.IndexFunc(parts, func(pt *part) bool { return v.barred(pt.Area)[recordKey(pt.Record)] }); i >= 0 {
			if time.Since(start) > gcPatience {
				return v, false, fsys.Final(fmt.Errorf("`gc` is removing `%s`", parts[i].Area.record(parts[i].Record)))
			}
			if err := clock.Sleep(ctx, gcPause); err != nil {
				return v, false, err
			}
			continue
		}
		if intact, err := p.intact(ctx, v, parts); !intact {
			return v, false, err
		}
		fresh, stale, required := v.useMarks(parts)
		switch {
		case len(stale) > 0 && !marked:
			// The next look decides, since the record may have gone, or another submit may have made the mark.
			marked, markErr = true, p.FS.Touch(ctx, stale)
		case required:
			return v, false, p.tolerate(cmp.Or(markErr, errors.New("the mark of use does not show: check the clocks")))
		default:
			if !p.Slow && !marked && len(p.uploaded) == 0 {
				// This only dates the use for `ls`, so it is not worth a JVM.
				if err := p.FS.Touch(ctx, fresh); err != nil {
					p.Log.Debug().Err(err).Msg("could not renew a mark of use that is still valid")
				}
			}
			return v, true, nil
		}
	}
}

// hold tells `gc` on this host that the records are in use. It locks each for only a moment.
func (p *publisher) hold(ctx context.Context, parts []*part) error {
	ctx, cancel := context.WithTimeoutCause(ctx, gcPatience, fsys.Final(errors.New("`gc` on this host does not let go of the image")))
	defer cancel()
	for _, pt := range parts {
		if err := p.Leases.Hold(ctx, pt.Record.String()); err != nil {
			return err
		}
	}
	return nil
}

func (p *publisher) lookAt(ctx context.Context, parts []*part) (view, error) {
	var areas []string
	rest := []string{p.Root, p.privateArea().folder()}
	if !p.Native || len(p.toShare) > 0 {
		rest = append(rest, p.aboveRoot()...)
	}
	if len(p.toShare) > 0 && !parts[0].Area.Shared {
		rest = append(rest, p.sharedArea(p.User).folder(), fsys.Children(p.sharedArea(p.User).Dir))
	}
	for _, pt := range parts {
		areas = append(areas, fsys.Children(pt.Area.Dir))
		rest = append(rest, pt.Area.folder(), fsys.Children(pt.Area.record(pt.Record)), p.useMark(pt.Area, pt.Record, p.Leases.Host))
		if !p.Native {
			rest = append(rest, pt.files()...)
		}
	}
	v := p.newView()
	if err := v.look(ctx, areas, rest); err != nil {
		return v, err
	}
	return v, v.checkRoot(ctx)
}

// intact reports whether the parts are still the right ones, named by their records, and whole.
func (p *publisher) intact(ctx context.Context, v view, parts []*part) (bool, error) {
	if len(p.toShare) > 0 && !parts[0].Area.Shared && v.obstacle() == "" {
		return false, nil
	}
	for _, pt := range parts {
		rec, barred := v.record(pt.Area, pt.Record), v.barred(pt.Area)
		if pt.Area.Shared && (!slices.Contains(v.lenders(), pt.Area) || !v.offers(rec)) ||
			!pt.Area.Shared && (p.soundManifest(rec, barred) == "" || len(parts) > 1 && !slices.Contains(rec.sets, parts[0].Record)) {
			return false, nil
		}
		for c := range maps.Values(pt.Copies) {
			if barred[c.key()] || !slices.Contains(rec.copies, c) {
				return false, nil
			}
		}
		// While no name in the layers' directory has changed, the layers need not be asked about one by one.
		if stamp := v.seen[pt.Area.layers()].ModTime; !p.Native || !stamp.Equal(pt.Stamp) || time.Since(pt.Checked) > markLifetime {
			if err := v.look(ctx, pt.files()); err != nil {
				return false, err
			}
			for d, c := range pt.Copies {
				if !v.whole(pt.Area.layer(d, c), c) {
					return false, nil
				}
			}
			pt.Stamp, pt.Checked = stamp, time.Now()
		}
		if err := v.checkArea(pt.Area, append(pt.files(), rec.dir)...); err != nil {
			return false, err
		}
	}
	return true, nil
}

// useMarks sorts this host's marks of use by whether they can be relied on. required says that a stale one is needed.
func (v view) useMarks(parts []*part) (fresh, stale []string, required bool) {
	root := v.seen[v.Root].Mode
	for _, pt := range parts {
		own := pt.Area.Owner == v.User
		use := v.useMark(pt.Area, pt.Record, v.Leases.Host)
		switch recent := time.Since(v.seen[use].ModTime) <= markLifetime; {
		case recent && v.record(pt.Area, pt.Record).retired.IsZero():
			fresh = append(fresh, use)
		case own || root&0o022 != 0:
			// Unless every user can write to the root, its owner's `gc` does not count on other users' marks.
			stale, required = append(stale, use), required || !recent && (own || root&0o002 != 0)
		}
	}
	return fresh, stale, required
}

// soundManifest returns the oldest manifest that is not known to be damaged, or "".
func (p *publisher) soundManifest(rec record, barred map[key]bool) copyID {
	for _, c := range rec.manifests {
		if p.usable(c, barred) {
			return c
		}
	}
	return ""
}
