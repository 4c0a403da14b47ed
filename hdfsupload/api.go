// Package hdfsupload keeps archives in a content-addressed store: HDFS, any other Hadoop file system, or a local
// directory. docs/store.md states the layout and the guarantees.
package hdfsupload

import (
	"context"
	"io"
	"time"

	"github.com/rs/zerolog"

	"sparkship/internal/digest"
)

// Config says where the store is and who uses it.
type Config struct {
	// URI is the `store` setting: a Hadoop URI, an absolute local path, or "" for the default.
	URI string
	// YARN makes the default store `.sparkship` in the user's home on the cluster. Otherwise it is the local cache.
	YARN bool
	// CacheDir is the private cache directory, of which this package uses store/ and locks/.
	CacheDir  string
	SparkHome string
	// Environ is the environment as Spark will see it, after spark-env.sh.
	Environ []string
	// Overrides are the spark.hadoop.* properties, less that prefix.
	Overrides map[string]string
	// StagingDir is spark.yarn.stagingDir.
	StagingDir                   string
	Principal, Keytab, ProxyUser string
	// Share publishes archives world-readable, which makes them PUBLIC to YARN.
	Share bool
	// NoFallback makes trouble with the store an error.
	NoFallback bool
	Log        zerolog.Logger
}

// Archive is something to be stored.
type Archive struct {
	Digest digest.Digest
	// Source says what the archive is made from, for List.
	Source string
	// Write produces the bytes. It is called only on a miss, and again if an upload has to start over.
	Write func(context.Context, io.Writer) error
}

// The ways to reach a store.
const (
	RouteNative = "native"
	RouteShell  = "shell"
	RouteLocal  = "local"
)

// Object is an archive's place in a store.
type Object struct {
	Digest digest.Digest
	// URI is ready for --archives, less the #alias.
	URI   string
	Route string
	Size  int64
	// Stored is false only from Lookup, where URI is then the place that the archive would get.
	Stored bool
	// Uploaded says that this call wrote the archive.
	Uploaded bool
}

// Entry describes a stored archive or, among what Collect removed, an abandoned upload, which has no Digest.
type Entry struct {
	Digest            digest.Digest
	URI, Source       string
	Size              int64
	Created, LastUsed time.Time
	// Shared says that every user can read it.
	Shared bool
}

// Kept is an archive that was old enough to go, and why it stayed.
type Kept struct {
	Entry
	Reason string
}

// Collected is what Collect removed, or in a dry run would remove, and what it spared.
type Collected struct {
	Removed []Entry
	Kept    []Kept
}

// Finding is the result of one of Check's checks. Err is nil if it passed.
type Finding struct {
	Name, Detail string
	Err          error
}

// TagAll keeps Collect away from every archive. It is for an application that has no room for a Tag for each of its
// own: YARN refuses more than ten tags.
const TagAll = "sparkship-all"

// Tag returns the YARN application tag that keeps Collect away from an archive while the application lives.
func Tag(d digest.Digest) string {
	return "sparkship-" + d.String()
}
