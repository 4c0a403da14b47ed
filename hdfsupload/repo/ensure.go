package repo

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"sparkship/hdfsupload/fsys"
)

// leasePatience is how long a submit waits for `gc` on this host.
const leasePatience = 2 * time.Minute

// Archive is something to be stored.
type Archive struct {
	Digest, Source string
	Write          func(context.Context, io.Writer) error
}

// Ensure stores the archives that are missing, and keeps all of them from removal until this process has ended. With
// an error it still returns those that it has placed.
func (r *Repo) Ensure(ctx context.Context, archives map[string]Archive) (map[string]Placed, error) {
	placed := map[string]Placed{}
	// Locks are taken in this order.
	digests := slices.Sorted(maps.Keys(archives))
	missing := func() []string {
		return slices.DeleteFunc(slices.Clone(digests), func(digest string) bool { return placed[digest].Stored })
	}
	if err := r.hold(ctx, digests); err != nil {
		return placed, err
	}
	start := time.Now()
	v, err := r.claim(ctx, digests, placed)
	if err != nil {
		return placed, err
	}

	outdated := false
	for _, digest := range missing() {
		done, others, err := r.Leases.LockPacking(ctx, digest, start)
		if err != nil {
			return placed, err
		}
		defer done()
		outdated = outdated || others
	}
	if outdated {
		if v, err = r.claim(ctx, missing(), placed); err != nil {
			return placed, err
		}
	}

	var uploads []*upload
	for _, digest := range missing() {
		to, err := v.destination(digest)
		if err != nil {
			return placed, err
		}
		uploads = append(uploads, &upload{archive: archives[digest], to: to})
	}
	if len(uploads) == 0 {
		return placed, nil
	}
	if err := v.clearDamaged(ctx, uploads); err != nil {
		return placed, err
	}
	return placed, v.publish(ctx, uploads, placed)
}

func (r *Repo) hold(ctx context.Context, digests []string) error {
	busy := fsys.Final(errors.New("`gc` on this host does not let go of the archive"))
	ctx, cancel := context.WithTimeoutCause(ctx, leasePatience, busy)
	defer cancel()
	for _, digest := range digests {
		if err := r.Leases.Hold(ctx, digest); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// clearDamaged removes what stands where the uploads are to go. No job can be running on it, as it is not whole.
func (v view) clearDamaged(ctx context.Context, uploads []*upload) error {
	var damaged []entry
	for _, u := range uploads {
		info, exists := v.seen[u.to.dir]
		switch {
		case !exists:
		case !info.Mode.IsDir() || u.to.stranger != "":
			return refusal("move it away", "`%s` holds something that sparkship did not put there", u.to.dir)
		case v.Bucket:
			return refusal("if this lasts, remove the directory", "`%s` is incomplete: another host may be publishing it", u.to.dir)
		default:
			v.Log.Debug().Str("path", u.to.dir).Msg("replacing a damaged archive")
			damaged = append(damaged, u.to.entry)
		}
	}
	_, err := v.retire(ctx, damaged, func(e entry) bool { return !e.whole })
	return err
}
