package repo

import (
	"context"
	"io/fs"
	"path"
	"slices"
)

// survey looks, in one call if it can, at every place that may hold the digests.
func (r *Repo) survey(ctx context.Context, digests []string) (view, error) {
	for {
		paths := []string{r.Root}
		if r.Share || r.Slow {
			paths = append(ancestors(r.Root), r.Root)
		}
		var dirs []string
		parents := r.archiveDirs(r.User)
		if r.isGuest() {
			parents = append(parents, r.archiveDirs(r.RootOwner)...)
			for _, digest := range digests {
				paths = append(paths, r.guestMark(digest))
			}
		}
		for _, parent := range parents {
			paths = append(paths, path.Dir(parent), parent)
			for _, digest := range digests {
				dirs = append(dirs, path.Join(parent, digest))
			}
		}
		v, err := r.look(ctx, append(paths, dirs...), dirs)
		if err != nil {
			return view{}, err
		}
		if err := v.checkRoot(); err != nil {
			return view{}, err
		}
		owner := v.seen[r.Root].Owner
		if owner == r.RootOwner || r.Bucket {
			return v, nil
		}
		if r.RootOwner = owner; !r.isGuest() || !slices.ContainsFunc(digests, v.lacks) {
			return v, nil
		}
	}
}

// isGuest reports whether the user is a guest in a root that someone else owns.
func (r *Repo) isGuest() bool {
	return r.RootOwner != "" && r.RootOwner != r.User
}

func (v view) lacks(digest string) bool {
	_, found := v.find(digest)
	return !found
}

// find returns a whole archive that the user wrote, or that the root's owner shared.
func (v view) find(digest string) (entry, bool) {
	var private []entry
	for _, parent := range v.archiveDirs(v.User) {
		if e := v.entry(path.Join(parent, digest), digest); e.whole && v.checkEntry(v.User, e) == nil {
			if e.Public || !v.Share {
				return e, true
			}
			private = append(private, e)
		}
	}
	if v.isGuest() {
		for _, parent := range v.archiveDirs(v.RootOwner) {
			if e := v.entry(path.Join(parent, digest), digest); e.whole && e.Public && v.checkEntry(v.RootOwner, e) == nil {
				return e, true
			}
		}
	}
	if to, _ := v.destination(digest); len(private) > 0 && to.mode != publicMode {
		return private[0], true
	}
	return entry{}, false
}

// place is where a new archive goes.
type place struct {
	entry
	mode fs.FileMode
	// obstacle is the directory that keeps an archive from being shared.
	obstacle string
}

// destination never plans to change the mode of what exists: a shared archive goes where it can be public as things
// stand.
func (v view) destination(digest string) (place, error) {
	parents := v.archiveDirs(v.User)
	private := place{entry: v.entry(path.Join(parents[0], digest), digest), mode: privateMode}
	if err := v.checkEntry(v.User, private.entry); err != nil || !v.Share || v.Bucket {
		return private, err
	}
	if private.obstacle = v.firstClosed(append(ancestors(v.Root), v.Root)...); private.obstacle != "" {
		return private, nil
	}
	for _, parent := range parents {
		e := v.entry(path.Join(parent, digest), digest)
		if err := v.checkEntry(v.User, e); err != nil {
			return private, err
		}
		if private.obstacle = v.firstClosed(path.Dir(parent), parent); private.obstacle == "" && !e.whole {
			return place{entry: e, mode: publicMode}, nil
		}
	}
	return private, nil
}

// Placed is an archive's place in the store.
type Placed struct {
	Item
	Stored, Uploaded bool
}

// Lookup tells where each digest is or would go, and changes nothing.
func (r *Repo) Lookup(ctx context.Context, digests []string) (map[string]Placed, error) {
	v, err := r.survey(ctx, digests)
	if err != nil {
		return nil, err
	}
	placed := map[string]Placed{}
	for _, digest := range digests {
		if e, found := v.find(digest); found {
			placed[digest] = Placed{Item: e.Item, Stored: true}
			continue
		}
		to, err := v.destination(digest)
		if err != nil {
			return placed, err
		}
		placed[digest] = Placed{Item: Item{Digest: digest, Path: to.Path}}
	}
	return placed, nil
}
