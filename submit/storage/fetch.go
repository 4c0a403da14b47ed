package storage

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"sparkship/envpack/build/cache"
	"sparkship/envpack/host"
	"sparkship/hdfsupload"
	"sparkship/internal/hint"
	"sparkship/submit/job"
)

var scheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]+):/`)

// IsURI reports whether a setting names a file system, and not only a path.
func IsURI(text string) bool { return scheme.MatchString(text) }

// Fetch returns a copy of a file on the cluster, and its URI in full. The copy is kept in the local cache, and made again
// when the file has changed. An #alias, as `--archives` takes one, means nothing.
func Fetch(ctx context.Context, j job.Job, uri string) (file, fullURI string, err error) {
	if name := strings.ToLower(scheme.FindStringSubmatch(uri)[1]); name == "http" || name == "https" || name == "ftp" || name == "local" {
		return "", "", hint.Errorf("copy it to this host or to HDFS", "`%s:` is not one of Hadoop's file systems", name)
	}
	c, err := config(j)
	if err != nil {
		return "", "", err
	}
	c.URI, _, _ = strings.Cut(uri, "#")
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	remote, err := hdfsupload.OpenFile(ctx, c)
	if err != nil {
		return "", "", err
	}
	name := path.Base(remote.URI)
	copied, err := cache.Open(host.Host{CacheDir: c.CacheDir, Log: c.Log}).Ensure(ctx, cache.Recipe{
		Key: []string{"download", remote.URI, remote.Version}, Source: remote.URI, Refresh: j.Settings.Refresh || remote.Version == "",
		Make: func(ctx context.Context, site *cache.Site) error {
			defer j.Console.Begin("downloading").End()
			if err := os.Mkdir(site.Dir, 0o700); err != nil {
				return err
			}
			return remote.Save(ctx, filepath.Join(site.Dir, name))
		},
	})
	return filepath.Join(copied.Dir, name), remote.URI, err
}
