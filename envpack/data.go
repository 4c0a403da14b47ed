package envpack

import (
	"context"

	"sparkship/envpack/build"
	"sparkship/envpack/fault"
	"sparkship/envpack/internal/project"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
)

// addData adds the archives of the request's data.
func (im *Image) addData(ctx context.Context) error {
	r := im.request
	progress := r.begin("hashing data")
	defer progress.End()
	for _, data := range r.Data {
		dir, err := build.Data(ctx, data.Path, r.Host)
		if err != nil {
			return err
		}
		im.DataDirs[data.Alias] = dir
		if r.StaysHere {
			continue
		}
		roots := statAll(dir)
		found, err := r.scanData(ctx, dir, progress)
		if err != nil {
			return err
		}
		im.Notices = append(im.Notices, found.notices...)
		im.scans = append(im.scans, scanned{roots, found.entries, func(ctx context.Context) ([]*tree.Entry, error) {
			again, err := r.scanData(ctx, dir, unwatched{})
			return again.entries, err
		}})
		first := len(im.Archives)
		im.addDataLayers(data, found.entries)
		for _, a := range im.Archives[first:] {
			a.Secret = found.secret
		}
	}
	return nil
}

type scannedData struct {
	entries []*tree.Entry
	notices []error
	secret  bool
}

// scanData lists a directory whole, with its links followed, less `.git`, other users' files and Exclude.
func (r Request) scanData(ctx context.Context, dir string, progress Progress) (found scannedData, err error) {
	dir = disk.Resolved(dir)
	config, err := r.treeConfig(dir, progress, func(notice error) { found.notices = append(found.notices, notice) })
	if err != nil {
		return found, err
	}
	if config.IsHome(dir) {
		return found, fault.New(fault.NotData, "`%s` is or holds your home directory, which is never packed", dir)
	}
	config.Data = true
	t := tree.New(config)
	if err := t.Mount(ctx, tree.Mount{Source: dir, Own: true}); err != nil {
		return found, err
	}
	if err := t.ResolveLinks(ctx); err != nil {
		return found, err
	}
	defer r.save(config.Cache)
	if found.entries, err = t.Finish(ctx); err == nil {
		found.secret, err = project.CheckData(ctx, dir, found.entries, config)
	}
	return found, err
}
