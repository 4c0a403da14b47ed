// Package housekeeping holds the commands that list and clean the store and the local cache.
package housekeeping

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"sparkship/envpack/build"
	"sparkship/hdfsupload"
	"sparkship/internal/hint"
	"sparkship/submit/console"
	"sparkship/submit/flags"
	"sparkship/submit/job"
	"sparkship/submit/output"
	"sparkship/submit/publish"
)

// An item is an image or an archive of 0.1.0 in a store, or a build in the local cache.
type item struct {
	Kind     string    `json:"kind"`
	Digest   string    `json:"digest"`
	Size     int64     `json:"size"`
	Alone    int64     `json:"alone"`
	Created  time.Time `json:"created"`
	LastUsed time.Time `json:"last_used"`
	Source   string    `json:"source"`
	Location string    `json:"location"`
	Shared   bool      `json:"shared"`
	Pinned   bool      `json:"pinned"`
}

func items(entries []hdfsupload.Entry, builds []build.Entry) []item {
	all := []item{}
	for _, e := range entries {
		kind := "image"
		if e.Old {
			kind = "archive"
		}
		all = append(all, item{kind, e.Digest.String(), e.Size, e.Alone, e.Created, e.LastUsed, e.Source, e.URI, e.Shared, e.Pinned})
	}
	for _, b := range builds {
		all = append(all, item{"build", b.Key, b.Size, b.Size, b.Created, b.LastUsed, b.Source, b.Path, false, false})
	}
	return all
}

// List returns `sparkship ls`.
func List(caller job.Caller) *cli.Command {
	return &cli.Command{
		Name: "ls", Usage: "list the store and the local cache",
		Flags: flags.Cluster([]cli.Flag{flags.JSON()}), Action: withStore(caller, list),
	}
}

// Collect returns `sparkship gc`.
func Collect(caller job.Caller) *cli.Command {
	return &cli.Command{
		Name: "gc", Usage: "remove unused images, abandoned uploads, old builds and old scans", Action: withStore(caller, collect),
		Flags: flags.Cluster([]cli.Flag{
			&cli.StringFlag{Name: "older-than", Value: "30d", Usage: "remove what has been unused for this `TIME`, such as 30d or 12h"},
			flags.Switch("dry-run", "say what would go, and remove nothing"),
		}),
	}
}

// withStore gives an action the store and the cache that this host's jobs use.
func withStore(caller job.Caller, action func(_ *cli.Context, _ job.Job, _ *hdfsupload.Store, cacheDir string) error) cli.ActionFunc {
	return flags.WithJob(caller, job.Request{Assume: job.AssumeSiteCluster, ExpectsCluster: true}, func(command *cli.Context, j job.Job) error {
		store, err := publish.Open(command.Context, j)
		if err != nil {
			return err
		}
		defer publish.Close(store)
		cacheDir, _ := j.CacheDir() // Opening the store has reported any error.
		return action(command, j, store, cacheDir)
	})
}

func list(command *cli.Context, _ job.Job, store *hdfsupload.Store, cacheDir string) error {
	entries, storeErr := store.List(command.Context)
	builds, cacheErr := build.List(cacheDir)
	all := items(entries, builds)
	if command.Bool("json") {
		return errors.Join(output.JSON(all), storeErr, cacheErr)
	}
	rows := []string{"DIGEST\tKIND\tPLACE\tSIZE\tALONE\tMADE\tLAST USED\tMADE FROM"}
	for _, it := range all {
		place, _, isURI := strings.Cut(it.Location, ":")
		if !isURI || place == "file" || it.Kind == "build" {
			place = "local"
		}
		if it.Shared {
			place += ",shared"
		}
		if it.Pinned {
			place += ",pinned"
		}
		rows = append(rows, fmt.Sprintf("%.12s\t%s\t%s\t%s\t%s\t%s\t%s\t%s",
			it.Digest, it.Kind, place, console.Size(it.Size), console.Size(it.Alone), humanize.Time(it.Created), humanize.Time(it.LastUsed), it.Source))
	}
	return errors.Join(output.Table(rows), storeErr, cacheErr)
}

func collect(command *cli.Context, j job.Job, store *hdfsupload.Store, cacheDir string) error {
	olderThan, err := parseAge(command.String("older-than"))
	if err != nil {
		return err
	}
	collected, storeErr := store.Collect(command.Context, hdfsupload.Sweep{OlderThan: olderThan})
	builds, cacheErr := build.Collect(cacheDir, olderThan, j.DryRun)
	scans, scanErr := collectScans(cacheDir, olderThan, j.DryRun)

	verb := "removed"
	if j.DryRun {
		verb = "would remove"
	}
	var lines []string
	for _, kept := range collected.Kept {
		lines = append(lines, fmt.Sprintf("kept %s: %s", kept.URI, kept.Reason))
	}
	var freed int64
	removed := append(items(collected.Removed, builds), scans...)
	for _, it := range removed {
		lines = append(lines, fmt.Sprintf("%s %s (%s)", verb, it.Location, console.Size(it.Size)))
		freed += it.Size
	}
	lines = append(lines, fmt.Sprintf("%s %d in all (%s)", verb, len(removed), console.Size(freed)))
	return errors.Join(output.Lines(lines), storeErr, cacheErr, scanErr)
}

// parseAge reads Go's durations, and whole days.
func parseAge(text string) (time.Duration, error) {
	duration := text
	if number, isDays := strings.CutSuffix(text, "d"); isDays {
		if days, err := strconv.ParseInt(number, 10, 32); err == nil {
			duration = fmt.Sprintf("%dh", 24*days)
		}
	}
	age, err := time.ParseDuration(duration)
	if err != nil || age < 0 {
		return 0, hint.Errorf("give a number with its unit, such as `30d`, `12h` or `0s`", "bad value for `--older-than`: `%s`", text)
	}
	return age, nil
}
