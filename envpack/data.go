package envpack

import (
	"context"

	"sparkship/envpack/build"
	"sparkship/envpack/fault"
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
		entries, err := r.scanData(ctx, dir, progress)
		if err != nil {
			return err
		}
		im.scans = append(im.scans, scanned{roots, entries, func(ctx context.Context) ([]*tree.Entry, error) { return r.scanData(ctx, dir, unwatched{}) }})
		im.addDataLayers(data, entries)
	}
	return nil
}

// scanData lists a directory whole, with its links followed, less `.git`, `.env` files and Exclude.
func (r Request) scanData(ctx context.Context, dir string, progress Progress) ([]*tree.Entry, error) {
	dir = disk.Resolved(dir)
	config, err := r.treeConfig(dir, progress, func(notice error) { r.Host.Log.Debug().Msg(notice.Error()) })
	if err != nil {
		return nil, err
	}
	if config.IsHome(dir) {
		return nil, fault.New(fault.NotData, "`%s` is or holds your home directory, which is never packed", dir)
	}
	config.Data = true
	t := tree.New(config)
	if err := t.Mount(ctx, tree.Mount{Source: dir, Own: true}); err != nil {
		return nil, err
	}
	if err := t.ResolveLinks(ctx); err != nil {
		return nil, err
	}
	defer r.save(config.Cache)
	return t.Finish(ctx)
}
