package publish

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"sparkship/envpack"
	"sparkship/envpack/assembly"
	"sparkship/envpack/host"
	"sparkship/internal/digest"
	"sparkship/internal/statcache"
	"sparkship/submit/job"
)

// JarsKind is that of the archive of Spark's own jars. It is stored with an image and is no part of it, so the image
// has the same digest under any Spark.
const JarsKind envpack.Kind = "jars"

// jarsAlias is the name that Spark gives it in a container.
const jarsAlias = "__spark_libs__"

// sparkJars are the files that Spark would zip and upload for a job.
type sparkJars []*statcache.File

// jarsOf returns none for a command, whose settings may go to another Spark, or to Livy, which forbids the property.
func jarsOf(j job.Job) sparkJars {
	if j.Settings.NoSparkJars || j.Purpose == job.Command && j.Driver == nil || !j.Invocation.UploadsJars() || scriptNamesJars(j) {
		return nil
	}
	return j.Spark.Jars(j.SiteVars)
}

// scriptNamesJars is for a driver on this host, which can still set `spark.yarn.jars`. Our archive would override that.
func scriptNamesJars(j job.Job) bool {
	script, local := j.LocalScript()
	if info, err := os.Stat(script); !local || j.Invocation.ClusterMode() || err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, _ := os.ReadFile(script) // Spark reports a script that cannot be read.
	return bytes.Contains(text, []byte("spark.yarn.jar"))
}

// jarsArchive returns one archive, or none if Spark is left to upload its jars.
func jarsArchive(ctx context.Context, j job.Job) []*envpack.Archive {
	jars := jarsOf(j)
	if len(jars) == 0 {
		return nil
	}
	archive, err := jars.identify(ctx, j)
	if err != nil {
		j.Console.Log.Debug().Err(err).Msg("leaving its jars to Spark")
		return nil
	}
	return []*envpack.Archive{archive}
}

// identify names the jars by their content. It reads only those that have changed.
func (jars sparkJars) identify(ctx context.Context, j job.Job) (*envpack.Archive, error) {
	cacheDir, err := j.CacheDir()
	if err != nil {
		return nil, err
	}
	h, dir := host.Host{CacheDir: cacheDir, Workers: j.Settings.Workers}, filepath.Dir(jars[0].Path)
	cache := h.ScanCache("files").Open(dir, h.Threads())
	if err := cache.Identify(ctx, jars, nil); err != nil {
		return nil, err
	}
	_ = cache.Save() // At worst they are read again.
	layer, listing := assembly.Layer{Alias: jarsAlias, Kind: JarsKind, Files: len(jars)}, []byte("sparkship jars 1\n")
	for _, jar := range jars {
		layer.Size, listing = layer.Size+jar.Stat.Size, fmt.Appendf(listing, "%x %q\n", jar.Hash, filepath.Base(jar.Path))
	}
	layer.Digest = digest.Of(listing)
	return envpack.ReadyArchive(layer, dir, jars.write), nil
}

// write does not compress, as jars are compressed already.
func (jars sparkJars) write(ctx context.Context, w io.Writer) error {
	stream, _ := gzip.NewWriterLevel(w, gzip.NoCompression) // The level is valid.
	out := tar.NewWriter(stream)
	for _, jar := range jars {
		header := &tar.Header{Name: filepath.Base(jar.Path), Size: jar.Stat.Size, Mode: 0o644, ModTime: time.Unix(1, 0)}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		err := jar.Copy(ctx, func(piece []byte) error {
			_, err := out.Write(piece)
			return err
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(out.Close(), stream.Close())
}
