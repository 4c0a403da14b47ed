// Package scan is the step that has envpack build what must be built, and name all that a job is given by its content.
// It writes no archive.
package scan

import (
	"context"

	"sparkship/envpack"
	"sparkship/submit/choose"
	"sparkship/submit/console"
	"sparkship/submit/job"
)

// Scan returns the job's image. It is empty for a job with no environment and no data, and has no archives if the job
// stays on this host.
func Scan(ctx context.Context, j job.Job, choice choose.Choice) (*envpack.Image, error) {
	if j.Ships() || !j.DryRun || !choice.HasEnvironment() {
		return scan(ctx, j, choice, options{data: true, staysHere: !j.Ships()})
	}
	// A dry run describes even a local job's environment, but has no use for the digests of its data.
	environment, err := Environment(ctx, j, choice)
	if err != nil {
		return nil, err
	}
	data, err := scan(ctx, j, choose.Choice{}, options{data: true, staysHere: true})
	if err != nil {
		return nil, err
	}
	both := *environment
	both.DataDirs = data.DataDirs
	return &both, nil
}

// Environment returns the image of the chosen environment without the job's data, wherever the job would run.
func Environment(ctx context.Context, j job.Job, choice choose.Choice) (*envpack.Image, error) {
	return scan(ctx, j, choice, options{})
}

type options struct{ data, staysHere bool }

func scan(ctx context.Context, j job.Job, choice choose.Choice, o options) (*envpack.Image, error) {
	if !choice.HasEnvironment() && len(j.Settings.Data) == 0 {
		return &envpack.Image{}, nil
	}
	cacheDir, err := j.CacheDir()
	if err != nil {
		return nil, err
	}
	image, err := envpack.Scan(ctx, request(j, choice, cacheDir, o))
	if err != nil {
		return nil, err
	}
	if image.BuildTime > 0 {
		j.Console.Phase().Msgf("built %s in %s", choice.Describe(), console.Seconds(image.BuildTime))
	}
	if entries, size := image.Totals(envpack.Environment); entries > 0 {
		j.Console.Phase().Msgf("scanned %s: %d entries, %s, in %s", choice.Describe(), entries, console.Size(size), console.Seconds(image.ScanTime))
	}
	return image, nil
}

// Requirements says which Python an image holds, and what that needs of a node.
func Requirements(image *envpack.Image) string {
	return "Python " + image.Python.Version + ", needs " + image.Python.Arch + " and glibc " + image.Python.Glibc
}
