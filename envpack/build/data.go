package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/cache"
	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/unpack"
	"sparkship/envpack/fault"
	"sparkship/envpack/host"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// Many formats are zips inside, as a model's `.pt` is, so only a file with one of these extensions may be an archive.
var archiveExtensions = []string{"", ".zip", ".jar", ".tar", ".tgz", ".tbz2", ".txz", ".gz", ".bz2", ".xz", ".zst"}

// Data returns where a job's data lies: in the directory or the file at path, or in an archive's content, unpacked into
// the cache with its top folder, and leased across exec.
func Data(ctx context.Context, path string, h host.Host) (dir string, err error) {
	path = disk.Absolute(h.Dir, path)
	info, err := os.Stat(path)
	if err != nil {
		return "", fault.New(fault.DataMissing, "cannot read the data `%s`: %w", path, errors.Unwrap(err))
	}
	if info.IsDir() || !slices.Contains(archiveExtensions, strings.ToLower(filepath.Ext(path))) {
		return path, nil
	}
	defer tellIfSlow(h, "unpacking", path)()
	builds := cache.Open(h)
	digest, err := builds.Inputs.Digest(ctx, inputs.File, path)
	if err != nil {
		return "", fmt.Errorf("cannot read the data: %w", err)
	}
	build, err := builds.Ensure(ctx, cache.Recipe{
		Key: []string{"data", digest}, Source: path,
		Make: func(ctx context.Context, site *cache.Site) error {
			if err := unpack.Extract(ctx, path, site.Dir, unpack.Options{Limits: unpack.DefaultLimits}); err != nil {
				return err
			}
			return stillHas(ctx, builds, inputs.Input{Kind: inputs.File, Path: path, Digest: digest})
		},
	})
	if errors.Is(err, unpack.ErrNotArchive) {
		return path, nil
	}
	if err != nil {
		return "", fmt.Errorf("cannot unpack `%s`: %w", path, err)
	}
	return build.Dir, nil
}

// stillHas confirms that what has been read is what the build's key names.
func stillHas(ctx context.Context, builds *cache.Cache, input inputs.Input) error {
	if builds.Inputs.Changed(ctx, []inputs.Input{input}) != "" {
		return cmp.Or(ctx.Err(), statcache.Changed(input.Path))
	}
	return nil
}
