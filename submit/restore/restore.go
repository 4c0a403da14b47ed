// Package restore is the step that takes a job's image from the store. It stands in for choosing, scanning and checking
// when the setting `image` is given.
package restore

import (
	"context"
	"fmt"
	"io"
	"path"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/envpack/host"
	"sparkship/hdfsupload"
	"sparkship/internal/digest"
	"sparkship/internal/hint"
	"sparkship/submit/job"
	"sparkship/submit/pyhook"
)

// Restore returns the image, and the job with the image's script and its project's variables. store must stay open
// until the image has been published.
func Restore(ctx context.Context, j job.Job, store *hdfsupload.Store) (job.Job, *envpack.Image, error) {
	if err := refuseChanges(j); err != nil {
		return j, nil, err
	}
	stored, _, err := store.Load(ctx, j.Settings.Image.Text)
	if err != nil {
		return j, nil, fmt.Errorf("cannot apply %s: %w", j.Settings.Image.Origin, err)
	}
	saved := envpack.Saved{
		Source: stored.Source, ManifestJSON: stored.Manifest, JobValue: string(stored.Beside),
		Layers: map[digest.Digest]func(context.Context, io.Writer) error{},
	}
	for _, layer := range stored.Layers {
		saved.Layers[layer.Digest] = layer.Write
	}
	cacheDir, _ := j.CacheDir() // Opening the store has reported any error.
	h := host.Host{CacheDir: cacheDir, Environ: j.Vars, Workers: j.Settings.Workers, Log: j.Console.Log}
	defer j.Console.Begin("fetching the image").End()
	image, err := envpack.Restore(ctx, saved, h, !j.Invocation.ClusterMode() && j.Driver == nil)
	if err != nil {
		return j, nil, err
	}
	if image.Env != nil && image.Env.Prefix != "" {
		j.Console.Log.Info().Msgf("the driver runs in a copy of the image %s, under `%s`", image.Digest().Short(), path.Dir(image.Env.Prefix))
	}
	if j, err = withVariables(ctx, j, image); err != nil {
		return j, nil, err
	}
	j, err = withScript(ctx, j, image)
	return j, image, err
}

// refuseChanges passes over what a variable or the site sets, which is meant for jobs that are made anew.
func refuseChanges(j job.Job) error {
	for _, name := range []string{"env", "pip", "python", "data", "include", "exclude"} {
		if value := j.Given.Value(name); value.Text != "" && value.Source >= confgen.ConfOption {
			return hint.Errorf("remove one of the two", "cannot apply %s: %s runs an image exactly as it was", value.Origin, j.Settings.Image.Origin)
		}
	}
	return nil
}

func withScript(ctx context.Context, j job.Job, image *envpack.Image) (job.Job, error) {
	name, script := image.Digest().Short(), image.Manifest.Runs()
	switch {
	case j.Purpose == job.Command || j.Interactive():
		return j, nil
	case script == "" && j.Line.Resource == job.ImageScript:
		return j, hint.Errorf("name a script, or `--ship-main`, after the options", "the image %s was made without a script", name)
	case script == "":
		j.Console.Log.Info().Msgf("the image %s has no script, so `%s` runs as it is now", name, j.Line.Resource)
		return j, nil
	case j.Line.Resource != job.ImageScript && path.Base(j.Line.Resource) != path.Base(script):
		j.Console.Warn(hint.Errorf("leave the application file out, or give the job's own",
			"running `%s` of the image %s in place of `%s`", script, name, j.Line.Resource))
	}
	file, err := applicationFile(ctx, j, image)
	if err != nil {
		return j, err
	}
	invocation := *j.Invocation
	invocation.Line = j.Line.WithResource(file, j.Line.AppArgs)
	invocation.Main, invocation.HasMain = image.Manifest.Start.Main, image.Manifest.Start.Main != ""
	j.Line, j.Invocation = invocation.Line, &invocation
	return j, nil
}

func applicationFile(ctx context.Context, j job.Job, image *envpack.Image) (string, error) {
	main := image.Manifest.Start.Main
	if main == "" {
		return image.CodeFile(ctx, image.Manifest.Script)
	}
	if !confgen.ValidMain(main) {
		return "", fmt.Errorf("the image's manifest is damaged: %q names no module", main)
	}
	cacheDir, err := j.CacheDir()
	if err != nil {
		return "", err
	}
	return pyhook.MainScript(cacheDir, main)
}
