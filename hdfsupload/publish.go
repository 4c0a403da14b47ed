package hdfsupload

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"sparkship/hdfsupload/repo"
	"sparkship/internal/digest"
	"sparkship/internal/hint"
	"sparkship/internal/redact"
)

// Publish writes the layers that are missing. Nothing of the image is removed while this process, or the program that
// it becomes, lives. What the store cannot take goes to the local cache, with one warning. An error from a layer's
// Write is the caller's own: it is returned as it is, and the image is not published.
func (s *Store) Publish(ctx context.Context, image Image) (Published, error) {
	if s.config.DryRun {
		return s.Lookup(ctx, image)
	}
	return s.place(ctx, image, func(r route, wanted repo.Image) (repo.Placement, error) {
		return r.Publish(ctx, wanted, s.config.Refresh)
	})
}

// Lookup tells where Publish would find or put the layers, with the same warning. It changes nothing in any store.
func (s *Store) Lookup(ctx context.Context, image Image) (Published, error) {
	return s.place(ctx, image, func(r route, wanted repo.Image) (repo.Placement, error) { return r.Lookup(ctx, wanted) })
}

// place offers the layers that have no place yet to the store, and then to the local cache.
func (s *Store) place(ctx context.Context, image Image, step func(route, repo.Image) (repo.Placement, error)) (Published, error) {
	if len(image.Layers) == 0 {
		return Published{}, nil
	}
	targets, err := s.targets(ctx)
	if err != nil {
		return Published{}, err
	}
	published, wanted := Published{Tags: []string{tag(image.Digest)}}, image.forRepo()
	found, extra := map[digest.Digest]Object{}, map[digest.Digest]bool{}
	for _, layer := range image.Layers {
		extra[layer.Digest] = layer.Extra
	}
	for _, t := range targets {
		var placement repo.Placement
		var by route
		failure := t.try(ctx, func(r route) error {
			some, err := step(r, wanted)
			if len(some.Layers) > 0 {
				placement, by = some, r
			}
			return err
		})
		looksPublic := false
		for d, placed := range placement.Layers {
			if found[d], err = by.object(d, placed); err != nil {
				return Published{}, err
			}
			looksPublic = looksPublic || placed.LooksPublic && !extra[d]
			delete(wanted.Layers, d)
		}
		if placement.Set != (digest.Digest{}) {
			published.Tags = append(published.Tags, tag(placement.Set))
		}
		if failure == nil {
			if fatal, err := s.checkStaging(t, looksPublic); fatal {
				return Published{}, err
			} else if err != nil {
				s.warn(err)
			}
			break
		}
		maps.DeleteFunc(wanted.Layers, func(d digest.Digest, _ repo.Layer) bool { return extra[d] })
		if len(wanted.Layers)+len(found) == 0 {
			s.config.Log.Debug().Err(t.failed(failure)).Msg("doing without the store")
			return Published{Objects: make([]Object, len(image.Layers))}, ctx.Err()
		}
		// A job that is all in a read-only root needs nothing from the cache, which only keeps its manifest.
		if len(wanted.Layers) > 0 || !errors.Is(failure, repo.ErrReadOnly) {
			if err := s.fallBack(ctx, t, failure); err != nil {
				return Published{}, err
			}
		}
	}
	for _, layer := range image.Layers {
		published.Objects = append(published.Objects, found[layer.Digest])
	}
	return published, nil
}

// fallBack warns that the local cache stands in for t, or says why it cannot.
func (s *Store) fallBack(ctx context.Context, t target, failure error) error {
	var own repo.WriteError
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(failure, &own):
		return own.Err
	case t.location == s.cacheLocation():
		return withHint(t.failed(failure), "free some space there, or choose another place with `--ship-cache-dir`")
	case s.config.NoFallback:
		return s.withHomeHint(t.failed(failure))
	}
	s.warn(fmt.Errorf("using the local cache: %w", s.withHomeHint(t.failed(failure))))
	return nil
}

// checkStaging says how a store suits YARN badly. Spark copies an archive from any file system but the one that it
// stages on, and from that one it offers an archive to all users if its modes say so.
func (s *Store) checkStaging(t target, looksPublic bool) (fatal bool, err error) {
	if !s.config.YARN || t.location == s.cacheLocation() {
		return false, nil
	}
	c, err := s.cluster()
	if err != nil {
		return false, nil // A local store works without Hadoop's settings, and Spark will name the fault.
	}
	const public = "`%s` reports every file as readable to all, so YARN shows the job's private files to every user of a node"
	switch staging, _ := stagingPlace(c.conf, s.config.StagingDir); {
	case staging.Scheme == "file":
		return false, nil
	case staging != t.FileSystem:
		name := redact.StripURLs(staging.String())
		return false, hint.Errorf(fmt.Sprintf("name a directory on `%s` with `--ship-store`", name),
			"Spark stages on `%s`, so it copies every layer from `%s` for each job, and no node can keep one", name, t.location)
	case looksPublic && !c.conf.DefaultFS().IsBucket() && c.conf.DefaultFS().Scheme != "file":
		return true, hint.Errorf(fmt.Sprintf("set `spark.yarn.stagingDir` to a directory on `%s`", c.conf.DefaultFS()), public, staging)
	case looksPublic:
		// All that Spark itself stages here is public too, and there may be no other place.
		return false, hint.Errorf("if the cluster has HDFS, set `spark.yarn.stagingDir` to a directory on it", public, staging)
	}
	return false, nil
}
