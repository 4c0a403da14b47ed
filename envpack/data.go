package envpack

import (
	"context"
	"path"

	"sparkship/envpack/build"
	"sparkship/envpack/fault"
	"sparkship/envpack/internal/project"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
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
		found, err := r.scanData(ctx, data, dir, progress)
		if err != nil {
			return err
		}
		if found.file != "" && im.Python == nil {
			return fault.New(fault.FileNeedsLauncher, "the data `%s` is a single file, which travels only beside an environment", dir)
		}
		im.Notices = append(im.Notices, found.notices...)
		im.scans = append(im.scans, scanned{roots, found.entries, func(ctx context.Context) ([]*tree.Entry, error) {
			again, err := r.scanData(ctx, data, dir, unwatched{})
			return again.entries, err
		}})
		first := len(im.Archives)
		im.addDataLayers(data, found.entries)
		for _, a := range im.Archives[first:] {
			if a.Secret = found.secret; found.file != "" {
				a.Alias, a.PartOf, a.File = layerAlias(a.Digest), data.Alias, found.file
			}
		}
	}
	return nil
}

type scannedData struct {
	entries []*tree.Entry
	notices []error
	secret  bool
	// file is the name of the one entry, if the data is no directory.
	file string
}

// scanData lists a file, or a directory whole, with its links followed, less `.git`, other users' files and Exclude.
func (r Request) scanData(ctx context.Context, data Data, dir string, progress Progress) (found scannedData, err error) {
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
	source := dir
	if stat, _ := statcache.Of(source); stat.IsRegular() {
		dir, found.file, t.Exclude = path.Dir(source), path.Base(source), nil
		config.Include = tree.Patterns{"*"} // The user has named it.
	} else if !stat.IsDir() {
		return found, fault.New(fault.NotData, "`%s` is neither a directory nor an ordinary file", source)
	}
	if err := t.Mount(ctx, tree.Mount{Source: source, Name: found.file, Own: true}); err != nil {
		return found, err
	}
	if err := t.ResolveLinks(ctx); err != nil {
		return found, err
	}
	defer r.save(config.Cache)
	if found.entries, err = t.Finish(ctx); err == nil {
		found.secret, err = project.CheckData(ctx, data.Path, dir, found.entries, config)
	}
	return found, err
}
