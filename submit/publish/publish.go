// Package publish is the step that puts an image's archives where Spark can reach them.
package publish

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/envpack/assembly"
	"sparkship/hdfsupload"
	"sparkship/submit/choose"
	"sparkship/submit/console"
	"sparkship/submit/job"
)

// Stored is an archive with its place in the store.
type Stored struct {
	Archive *envpack.Archive
	hdfsupload.Object
	// Tags are those of the image that it was published with.
	Tags []string
}

// Publish makes sure that the store holds every archive of the image. In a dry run it only asks where they would be.
// With no store it does nothing.
func Publish(ctx context.Context, j job.Job, store *hdfsupload.Store, choice choose.Choice, image *envpack.Image) ([]Stored, error) {
	if store == nil {
		return nil, nil
	}
	m := image.Manifest
	jobValue := image.JobValueToSave()
	label := hdfsupload.Label{Source: madeFrom(choice, image), Script: m.Runs(), Commit: m.Commit, Dirty: m.Dirty}
	wanted := hdfsupload.Image{Digest: image.Digest(), Manifest: image.ManifestJSON(), Beside: []byte(jobValue), Label: label}
	archives := slices.Concat(image.Archives, jarsArchive(ctx, j))
	if len(image.Archives) == 0 && len(archives) > 0 {
		// With nothing else to ship, the jars stand for an image, so that they have a record and a tag.
		wanted.Digest, wanted.Source = archives[0].Digest, archives[0].Path
		wanted.Manifest, _ = json.Marshal(envpack.Manifest{Format: assembly.Format}) // It always encodes.
	}
	bar := newUploadBar(j.Console)
	for _, a := range archives {
		wanted.Layers = append(wanted.Layers, hdfsupload.Layer{Digest: a.Digest, Shared: shares(j, image, a), Extra: a.Kind == JarsKind, Write: bar.writer(a)})
	}
	start := time.Now()
	published, err := store.Publish(ctx, wanted)
	bar.end()
	var stored []Stored
	for i, object := range published.Objects {
		if object.URI != "" {
			stored = append(stored, Stored{archives[i], object, published.Tags})
		}
	}
	if err != nil || j.DryRun {
		return stored, err
	}
	report(j.Console, wanted.Digest, image, stored, time.Since(start))
	warnOfLeftOut(j.Console, image, stored)
	if image.Python != nil && image.Saved == nil {
		if err := image.Remember(); err != nil {
			j.Console.Log.Debug().Err(err).Msg("cannot record this environment for `explain`")
		}
	}
	return stored, nil
}

// shares says what `share` covers. A site or a variable can share only what anyone could install: a local package and
// data need the word on this very line, and the project is never shared. A stored image no longer knows which of its
// data holds a credential.
func shares(j job.Job, image *envpack.Image, a *envpack.Archive) bool {
	onLine := image.Saved == nil && j.Given.Value("share").Source >= confgen.ConfOption
	return j.Settings.Share && (a.Shareable || onLine && (a.Local || a.Kind == envpack.DataKind && !a.Secret))
}

// madeFrom is what `ls` shows for an image.
func madeFrom(choice choose.Choice, image *envpack.Image) string {
	if image.Saved != nil {
		return image.Saved.Source
	}
	var parts []string
	if choice.HasEnvironment() {
		parts = append(parts, choice.Describe())
	}
	for _, a := range image.Archives {
		if a.Path != "" && !slices.Contains(parts, a.Path) {
			parts = append(parts, a.Path)
		}
	}
	return strings.Join(parts, " + ")
}

// warnOfLeftOut repeats a notice only when the environment or the data is new, so that a job that runs again stays silent.
func warnOfLeftOut(c *console.Console, image *envpack.Image, stored []Stored) {
	notices := image.FreshNotices()
	if slices.ContainsFunc(stored, func(s Stored) bool {
		return s.Uploaded && (s.Archive.Kind == envpack.Environment || s.Archive.Kind == envpack.DataKind)
	}) {
		notices = image.Notices
	}
	c.Notify(notices...)
}
