package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/wait"
	"sparkship/internal/digest"
)

const (
	// cleanupTimeout bounds the removal of a failed upload, which also runs after an interrupt.
	cleanupTimeout     = 5 * time.Second
	slowCleanupTimeout = 90 * time.Second
)

// An upload is a layer or a manifest on its way into an area.
type upload struct {
	digest   digest.Digest
	manifest bool
	write    func(context.Context, io.Writer) error
	// temp is where it is written, and id is known once it has been.
	temp string
	id   copyID
}

func (u *upload) pathIn(a area) string {
	if u.manifest {
		return path.Join(a.record(u.digest), manifestPrefix+string(u.id))
	}
	return a.layer(u.digest, u.id)
}

// upload stores a part's missing layers and, for an image that has none, the manifest. It makes the record's directory.
func (p *publisher) upload(ctx context.Context, v view, pt *part, rec record) error {
	var uploads []*upload
	for _, d := range pt.missing() {
		uploads = append(uploads, &upload{digest: d, write: p.image.Layers[d].Write})
	}
	if !pt.Area.Shared && p.soundManifest(rec, v.barred(pt.Area)) == "" {
		uploads = append(uploads, &upload{digest: pt.Record, manifest: true, write: func(_ context.Context, w io.Writer) error {
			_, err := w.Write(p.image.Manifest)
			return err
		}})
	}
	if len(uploads) == 0 && v.has(rec.dir) {
		return nil
	}
	if err := v.makeArea(ctx, pt.Area); err != nil {
		return err
	}
	defer wait.Announce(p.Log, fmt.Sprintf("the upload of %d layers to `%s`", len(pt.missing()), p.Root), 0)()
	err := errNoSpool
	if trees, ok := p.FS.(fsys.TreePutter); ok {
		err = p.uploadSpooled(ctx, trees, pt, rec, uploads)
	}
	if errors.Is(err, errNoSpool) {
		err = p.uploadThrough(ctx, p.FS, pt.Area, pt, rec, uploads)
	}
	if err != nil {
		return err
	}
	var files []string
	for _, u := range uploads {
		if u.id == "" {
			continue
		}
		if files = append(files, u.pathIn(pt.Area)); !u.manifest {
			pt.Copies[u.digest], p.uploaded[u.id] = u.id, true
		}
	}
	if !v.inheritsModes(pt.Area.Dir) || len(files) == 0 {
		return nil
	}
	return errors.Join(p.FS.Chmod(ctx, []string{pt.Area.layers(), pt.Area.records(), rec.dir}, pt.Area.mode()),
		p.FS.Chmod(ctx, files, fsys.FileMode(pt.Area.mode())))
}

// uploadThrough writes the uploads side by side under temporary names in the area to, and names them only when all
// are whole. It leaves an empty id in those that another host has published meanwhile.
func (p *publisher) uploadThrough(ctx context.Context, target fsys.FS, to area, pt *part, rec record, uploads []*upload) error {
	release, err := p.stage(ctx, target, to, uploads)
	defer release()
	if err != nil {
		return err
	}
	if err := p.yieldToRival(ctx, pt, rec, uploads); err != nil {
		return err
	}
	if err := target.Mkdir(ctx, to.record(pt.Record), to.mode()); err != nil {
		return err
	}
	var renames errgroup.Group
	renames.SetLimit(p.Workers)
	var manifestErr error
	for _, u := range uploads {
		if u.id == "" {
			continue
		}
		renames.Go(func() error {
			err := target.Rename(ctx, u.temp, u.pathIn(to))
			if err == nil {
				u.temp = ""
			} else if u.manifest {
				manifestErr, err = err, nil
			}
			return err
		})
	}
	if err := renames.Wait(); err != nil {
		return err
	}
	return p.tolerate(manifestErr)
}

// stage writes the uploads under temporary names. release removes those that still have one.
func (r *Repo) stage(ctx context.Context, target fsys.FS, to area, uploads []*upload) (release func(), err error) {
	var unlocks []func()
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(r.Workers)
	for _, u := range uploads {
		u.temp = path.Join(to.layers(), r.newTempName())
		// The lock tells `gc` that the upload is alive. Without it, the worst is an upload that fails.
		unlock, _ := r.Leases.Seize(path.Base(u.temp))
		unlocks = append(unlocks, unlock)
		group.Go(func() error { return put(groupCtx, target, u, to.mode()) })
	}
	return func() {
		var temps []string
		for i, u := range uploads {
			defer unlocks[i]()
			if u.temp != "" {
				temps = append(temps, u.temp, u.temp+fsys.CopyingSuffix)
			}
		}
		r.cleanUp(ctx, target, temps)
	}, group.Wait()
}

// yieldToRival takes the copies that another host has added to the record while we packed, in place of our own.
func (p *publisher) yieldToRival(ctx context.Context, pt *part, before record, uploads []*upload) error {
	if len(pt.missing()) == 0 {
		return nil
	}
	v := p.newView()
	err := v.look(ctx, []string{fsys.Children(before.dir)})
	now := v.record(pt.Area, pt.Record)
	for _, u := range uploads {
		theirs := func(c copyID) bool { return c.mayHold(u.digest) && !slices.Contains(before.copies, c) }
		if i := slices.IndexFunc(now.copies, theirs); i >= 0 && !u.manifest {
			pt.Copies[u.digest], u.id = now.copies[i], ""
		} else if u.manifest && len(now.manifests) > len(before.manifests) {
			u.id = ""
		}
	}
	return err
}

// makeArea makes what is missing of the root and of an area, with exactly their modes, even under a default ACL.
func (v view) makeArea(ctx context.Context, a area) error {
	if !v.has(v.Root) && !v.Bucket {
		if err := v.makeDir(ctx, v.Root, v.RootMode); err != nil {
			return err
		}
	}
	if v.has(a.layers()) {
		return nil
	}
	return v.makeDir(ctx, a.layers(), a.mode())
}

func (v view) makeDir(ctx context.Context, dir string, mode fs.FileMode) error {
	if err := v.FS.Mkdir(ctx, dir, mode); err != nil {
		return err
	}
	var made []string
	acl := v.inheritsModes(dir)
	for p := dir; !v.has(p) && p != "/"; p = path.Dir(p) {
		made = append(made, p)
		v.seen[p] = fsys.Info{Mode: fs.ModeDir | mode, Owner: v.User, ACL: acl}
	}
	if !acl {
		return nil
	}
	return v.FS.Chmod(ctx, made, mode)
}

// cleanUp removes paths even though ctx has ended. What it cannot remove, `gc` will.
func (r *Repo) cleanUp(ctx context.Context, target fsys.FS, paths []string) {
	timeout := cleanupTimeout
	if r.Slow {
		timeout = slowCleanupTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if err := target.Remove(ctx, paths); err != nil {
		r.Log.Debug().Err(err).Strs("paths", paths).Msg("could not clean up")
	}
}
