// Package publish is the step that puts an image's archives where Spark can reach them.
package publish

import (
	"context"
	"io"
	"slices"
	"time"

	"sparkship/envpack"
	"sparkship/hdfsupload"
	"sparkship/internal/digest"
	"sparkship/submit/choose"
	"sparkship/submit/console"
	"sparkship/submit/job"
)

// Stored is an archive with its place in the store.
type Stored struct {
	Archive *envpack.Archive
	hdfsupload.Object
}

// Publish makes sure that the store holds every archive of the image. In a dry run it only asks where they would be.
// With no store it does nothing.
func Publish(ctx context.Context, j job.Job, store *hdfsupload.Store, choice choose.Choice, image *envpack.Image) ([]Stored, error) {
	if store == nil {
		return nil, nil
	}
	var archives []hdfsupload.Archive
	var digests []digest.Digest
	for _, a := range image.Archives {
		digests = append(digests, a.Digest)
		archives = append(archives, hdfsupload.Archive{Digest: a.Digest, Source: madeFrom(a, choice), Write: func(ctx context.Context, w io.Writer) error {
			progress := j.Console.Begin("uploading")
			defer progress.End()
			return a.Write(ctx, w, progress.Bytes)
		}})
	}
	if j.OnlyExplains() {
		objects, err := store.Lookup(ctx, digests)
		return pair(image, objects), err
	}
	start := time.Now()
	objects, err := store.Ensure(ctx, archives)
	if err != nil {
		return nil, err
	}
	stored := pair(image, objects)
	report(j.Console, image, stored, time.Since(start))
	if image.Python != nil {
		warnOfLeftOut(j.Console, image, stored)
		if err := image.Remember(); err != nil {
			j.Console.Log.Debug().Err(err).Msg("cannot record this environment for `explain`")
		}
	}
	return stored, nil
}

func pair(image *envpack.Image, objects []hdfsupload.Object) (stored []Stored) {
	for i, object := range objects {
		stored = append(stored, Stored{image.Archives[i], object})
	}
	return stored
}

// madeFrom is what `ls` shows for an archive.
func madeFrom(archive *envpack.Archive, choice choose.Choice) string {
	switch archive.Kind {
	case envpack.Environment, envpack.Launcher, envpack.ManifestKind:
		return choice.Describe()
	case envpack.Code:
		return "the code of " + choice.Describe()
	}
	return archive.Path
}

// warnOfLeftOut repeats a notice only when the environment or the code is new, so that a job that runs again stays silent.
func warnOfLeftOut(c *console.Console, image *envpack.Image, stored []Stored) {
	notices := image.FreshNotices()
	if slices.ContainsFunc(stored, func(s Stored) bool {
		return s.Uploaded && (s.Archive.Kind == envpack.Environment || s.Archive.Kind == envpack.Code)
	}) {
		notices = image.Notices
	}
	c.Notify(notices...)
}
