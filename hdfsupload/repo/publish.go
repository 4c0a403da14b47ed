package repo

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"path"
	"time"

	"sparkship/hdfsupload/fsys"
)

const (
	// cleanupTimeout bounds the removal of a failed upload, which also runs after an interrupt.
	cleanupTimeout     = 5 * time.Second
	slowCleanupTimeout = 90 * time.Second
)

// upload is an archive on its way into the store.
type upload struct {
	archive Archive
	to      place
	stage   string
	size    int64
	// renamed says that the stage has left its place, and won that it became the published directory.
	renamed, won bool
	renameErr    error
}

func (u *upload) staged() string {
	return path.Join(u.stage, archiveName(u.archive.Digest))
}

// publish writes each archive into a directory of its own, checks it, and renames that directory into place.
func (v view) publish(ctx context.Context, uploads []*upload, placed map[string]Placed) error {
	release, err := v.stage(ctx, uploads)
	defer release()
	if err != nil {
		return err
	}
	now, err := v.verify(ctx, uploads)
	if err != nil {
		return err
	}
	var digests []string
	for _, u := range uploads {
		digests = append(digests, u.archive.Digest)
		if _, taken := now.seen[u.to.dir]; !taken {
			u.renameErr = v.FS.Rename(ctx, u.stage, u.to.dir)
			u.renamed, u.won = u.renameErr == nil, u.renameErr == nil
		}
	}
	// Whoever won a race, what counts is what is there now.
	if now, err = v.claim(ctx, digests, placed); err != nil {
		return err
	}
	for _, u := range uploads {
		if inside := path.Join(u.to.dir, path.Base(u.stage)); now.seen[inside].Mode.IsDir() {
			u.stage, u.renamed, u.won = inside, false, false
		}
		p, stored := placed[u.archive.Digest]
		if !stored {
			err = cmp.Or(err, u.renameErr, fmt.Errorf("`%s` is not whole after it was published", u.to.dir))
			continue
		}
		p.Uploaded = u.won
		placed[u.archive.Digest] = p
	}
	if first := uploads[0]; err == nil && first.to.obstacle != "" {
		v.Log.Warn().Str("hint", "name a store that every user can reach with `--ship-store`").
			Msgf("the archive is not shared: other users cannot enter `%s`", first.to.obstacle)
	}
	return err
}

// stage writes the archives and their marks under temporary names. release removes what is still there.
func (v view) stage(ctx context.Context, uploads []*upload) (release func(), err error) {
	var unlocks []func()
	release = func() {
		v.discard(ctx, uploads)
		for _, unlock := range unlocks {
			unlock()
		}
	}
	if _, exists := v.seen[v.Root]; !exists && !v.Bucket {
		if err := v.makeDir(ctx, v.Root, v.RootMode); err != nil {
			return release, err
		}
	}
	var marks []string
	for _, u := range uploads {
		name := fsys.TempPrefix + v.Leases.Host + "-" + rand.Text()
		// The lock tells `gc` that the upload is alive. Without it, the worst is an upload that fails.
		if unlock, ok := v.Leases.Seize(name); ok {
			unlocks = append(unlocks, unlock)
		}
		parent := path.Dir(u.to.dir)
		u.stage = path.Join(parent, name)
		// Left to Put, the stage could get the mode of the nearest directory that exists.
		if !v.Bucket && (v.seen[parent].Mode.Perm() != u.to.mode || v.inheritsModes(parent)) {
			if err := v.makeDir(ctx, u.stage, u.to.mode); err != nil {
				return release, err
			}
		}
		if err := v.put(ctx, u); err != nil {
			return release, err
		}
		for _, name := range v.markNames(u.size, u.archive.Source) {
			marks = append(marks, path.Join(u.stage, name))
		}
	}
	return release, v.FS.Touch(ctx, marks)
}

// makeDir makes dir and its missing parents with exactly that mode, even under a default ACL.
func (v view) makeDir(ctx context.Context, dir string, mode fs.FileMode) error {
	if err := v.FS.Mkdir(ctx, dir, mode); err != nil {
		return err
	}
	var made []string
	acl := v.inheritsModes(dir)
	for p := dir; !v.seen[p].Mode.IsDir() && p != "/"; p = path.Dir(p) {
		made = append(made, p)
		v.seen[p] = fsys.Info{Mode: fs.ModeDir | mode, Owner: v.User, ACL: acl}
	}
	if !acl {
		return nil
	}
	return v.FS.Chmod(ctx, made, mode)
}

// verify checks that the staged archives are whole, closed and the user's, in folders that are the user's.
func (v view) verify(ctx context.Context, uploads []*upload) (view, error) {
	paths, dirs := []string{v.Root}, []string(nil)
	for _, u := range uploads {
		parent := path.Dir(u.stage)
		paths, dirs = append(paths, path.Dir(parent), parent, u.stage, u.to.dir), append(dirs, u.stage)
		if v.inheritsModes(parent) {
			if err := v.FS.Chmod(ctx, []string{u.staged()}, fsys.FileMode(u.to.mode)); err != nil {
				return view{}, err
			}
		}
	}
	now, err := v.look(ctx, paths, dirs)
	if err != nil {
		return view{}, err
	}
	for _, u := range uploads {
		e := now.entry(u.stage, u.archive.Digest)
		if err := cmp.Or(now.checkRoot(), now.checkEntry(v.User, e)); err != nil {
			return now, err
		}
		if !e.whole {
			return now, fmt.Errorf("%d of %d bytes arrived", e.Size, u.size)
		}
		if closed, err := v.FS.Closed(ctx, e.Path); !closed {
			return now, cmp.Or(err, fmt.Errorf("`%s` is still open", e.Path))
		}
	}
	return now, nil
}

func (r *Repo) discard(ctx context.Context, uploads []*upload) {
	var stages []string
	for _, u := range uploads {
		if u.stage != "" && !u.renamed {
			stages = append(stages, u.stage)
		}
	}
	r.cleanUp(ctx, stages)
}

// cleanUp removes paths even though ctx has ended. What it cannot remove, `gc` will.
func (r *Repo) cleanUp(ctx context.Context, paths []string) {
	if len(paths) == 0 {
		return
	}
	timeout := cleanupTimeout
	if r.Slow {
		timeout = slowCleanupTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if err := r.FS.Remove(ctx, paths); err != nil {
		r.Log.Debug().Err(err).Strs("paths", paths).Msg("could not clean up")
	}
}
