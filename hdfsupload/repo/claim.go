package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"sparkship/hdfsupload/fsys"
	"sparkship/internal/clock"
)

const (
	// settlePatience is how long a submit waits for another host's removal, or for a writer to be evicted.
	settlePatience = 30 * time.Second
	settlePause    = 200 * time.Millisecond
	maxMarkings    = 2
)

// claim adds to placed those of digests that are stored and that no removal can take away any more: one listing shows
// this host's recent mark of use and no other host's mark of removal. The caller holds their leases.
func (r *Repo) claim(ctx context.Context, digests []string, placed map[string]Placed) (view, error) {
	c := claimant{placed: placed, wasOpen: map[string]bool{}}
	for start := time.Now(); ; {
		v, err := r.survey(ctx, digests)
		if err != nil {
			return v, err
		}
		c.view, c.unmarked, c.renewals, c.obstacle = v, nil, nil, nil
		for _, digest := range digests {
			if e, found := v.find(digest); found && !placed[digest].Stored {
				if err := c.consider(ctx, e); err != nil {
					return v, err
				}
			}
		}
		if len(c.renewals) > 0 {
			if err := r.FS.Touch(ctx, c.renewals); err != nil {
				r.Log.Debug().Err(err).Msg("could not renew a mark of use that is still valid")
			}
		}
		switch {
		case len(c.unmarked) > 0 && c.markings == maxMarkings:
			return v, cmp.Or(c.markErr, errors.New("the mark of use does not show: check the clocks"))
		case len(c.unmarked) > 0:
			// The next listing decides, since the archive may have gone or another submit may have made the mark.
			c.markErr = r.FS.Touch(ctx, c.unmarked)
			c.markings++
		case c.obstacle == nil:
			return v, nil
		case time.Since(start) > settlePatience:
			return v, fsys.Final(c.obstacle)
		default:
			if err := clock.Sleep(ctx, settlePause); err != nil {
				return v, err
			}
		}
	}
}

// claimant is the state of one claim.
type claimant struct {
	view
	placed             map[string]Placed
	wasOpen            map[string]bool
	unmarked, renewals []string
	obstacle, markErr  error
	markings           int
}

func (c *claimant) consider(ctx context.Context, e entry) error {
	if c.byOthers(e.removals, removalLifetime) {
		c.obstacle = fmt.Errorf("`gc` on another host is removing `%s`", e.dir)
		return nil
	}
	use, required := path.Join(e.dir, usePrefix+c.Leases.Host), true
	if !slices.Contains(c.archiveDirs(c.User), path.Dir(e.dir)) {
		// A root may be read-only to its guests.
		use, required = c.guestMark(e.Digest), c.seen[c.Root].Mode&0o022 != 0 && c.markErr == nil
	}
	age := time.Since(c.seen[use].ModTime)
	if age > markLifetime && required {
		c.unmarked = append(c.unmarked, use)
		return nil
	}
	closed, err := c.FS.Closed(ctx, e.Path)
	if err != nil {
		return err
	}
	// The size of a file that has only now been closed must be read again.
	if !closed || c.wasOpen[e.Path] {
		c.wasOpen[e.Path] = !closed
		c.obstacle = fmt.Errorf("`%s` is open for writing", e.Path)
		return nil
	}
	if age <= markLifetime && !c.Slow && c.markings == 0 {
		c.renewals = append(c.renewals, use)
	}
	c.placed[e.Digest] = Placed{Item: e.Item, Stored: true}
	return nil
}
