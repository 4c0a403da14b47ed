package submit

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/hdfsupload"
	"sparkship/submit/advice"
	"sparkship/submit/console"
)

func (j *job) openStore(ctx context.Context) (err error) {
	if j.store != nil {
		return nil
	}
	principal, keytab := j.inv.Login()
	proxyUser, _ := j.line.Flag("--proxy-user")
	j.store, err = hdfsupload.Open(ctx, hdfsupload.Config{
		URI: j.settings.Store, YARN: j.inv.Manager() == confgen.YARN, Share: j.settings.Share, NoFallback: j.mustPublish,
		CacheDir: j.cacheDir, SparkHome: j.spark.Home, Environ: j.site, Log: j.console.Log,
		Overrides: j.inv.Conf.WithPrefix("spark.hadoop."), StagingDir: j.inv.Expanded("spark.yarn.stagingDir"),
		Principal: principal, Keytab: keytab, ProxyUser: proxyUser,
	})
	return err
}

func (j *job) closeStore() {
	if j.store != nil {
		_ = j.store.Close() // All that matters was published or reported before.
		j.store = nil
	}
}

// publish makes sure that the store holds every parcel.
func (j *job) publish(ctx context.Context, c *cargo) error {
	if len(c.parcels) == 0 {
		return nil
	}
	archives := make([]hdfsupload.Archive, len(c.parcels))
	for i, p := range c.parcels {
		archives[i] = hdfsupload.Archive{Digest: p.digest, Source: p.source, Write: j.writer("uploading", p.snapshot)}
	}
	start := time.Now()
	objects, err := j.store.Ensure(ctx, archives)
	if err != nil {
		return err
	}
	for i := range objects {
		c.parcels[i].object = objects[i]
	}
	j.reportPublished(c, time.Since(start))
	if c.bundle != nil {
		j.warnOfLeftOut(c.bundle, slices.ContainsFunc(c.parcels, func(p parcel) bool { return p.kind != "data" && p.object.Uploaded }))
		if err := c.bundle.Remember(); err != nil {
			j.console.Log.Debug().Err(err).Msg("cannot record this environment for `explain`")
		}
	}
	return nil
}

// writer returns a function that writes a snapshot. Meanwhile it checks that the bundle, if one
// is given, starts at another path; the store publishes nothing unless both succeed.
func (j *job) writer(label string, snapshot *envpack.Archive) func(context.Context, io.Writer) error {
	return func(ctx context.Context, w io.Writer) error {
		progress := j.console.Begin(label)
		defer progress.End()
		return snapshot.Write(ctx, w, progress.Bytes)
	}
}

// reportPublished writes one line for all uploads. A hit is reported only to a terminal.
func (j *job) reportPublished(c *cargo, elapsed time.Duration) {
	var uploaded, reused []string
	var last hdfsupload.Object
	for _, p := range c.parcels {
		details := console.Size(p.object.Size)
		if p.kind == "environment" {
			details += ", " + requirements(c.bundle)
		}
		text := fmt.Sprintf("%s %.12s (%s)", p.kind, p.digest, details)
		if p.object.Uploaded {
			uploaded, last = append(uploaded, text), p.object
		} else {
			reused = append(reused, text)
		}
	}
	if len(reused) > 0 {
		j.console.Phase().Msg("reused " + strings.Join(reused, " and "))
	}
	if len(uploaded) > 0 {
		folder := strings.TrimSuffix(last.URI, "/"+last.Digest.String()+"/"+path.Base(last.URI))
		j.console.Log.Info().Stringer("digest", last.Digest).Str("uri", last.URI).Str("route", last.Route).
			Msgf("uploaded %s to %s in %s", strings.Join(uploaded, " and "), folder, console.Seconds(elapsed))
	}
}

// warnOfLeftOut repeats itself only if asked to, so that a job that runs again stays silent.
func (j *job) warnOfLeftOut(b *envpack.Image, repeat bool) {
	notices := b.FreshNotices()
	if repeat {
		notices = b.Notices
	}
	for _, notice := range notices {
		j.console.Log.Warn().Str("hint", advice.For(notice)).Msg(notice.Error())
	}
}

// requirements says what a bundle holds and what it needs of a node.
func requirements(b *envpack.Image) string {
	return fmt.Sprintf("Python %s, needs %s and glibc %s", b.Python.Version, b.Python.Arch, b.Python.Glibc)
}
