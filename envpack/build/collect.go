package build

import (
	"time"

	"sparkship/envpack/build/cache"
	"sparkship/envpack/host"
)

// Entry describes a built environment or an unpacked archive in the cache.
type Entry = cache.Entry

// List describes the builds in cacheDir, the most recently used first.
func List(cacheDir string) ([]Entry, error) {
	return cache.Open(host.Host{CacheDir: cacheDir}).List()
}

// Collect removes the builds that were abandoned or have gone unused for olderThan, and returns them.
// A build that a submit or a running driver holds stays, and so does anything that sparkship did not make.
func Collect(cacheDir string, olderThan time.Duration, dryRun bool) ([]Entry, error) {
	return cache.Open(host.Host{CacheDir: cacheDir}).Collect(time.Now().Add(-olderThan), dryRun)
}
