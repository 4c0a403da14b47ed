// Package housekeeping holds the commands that list and clean the store and the local cache.
package housekeeping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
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
	Script   string    `json:"script"`
	Commit   string    `json:"commit"`
	Dirty    bool      `json:"dirty"`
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
		all = append(all, item{
			Kind: kind, Digest: e.Digest.String(), Size: e.Size, Alone: e.Alone, Created: e.Created, LastUsed: e.LastUsed,
			Source: e.Source, Script: e.Script, Commit: e.Commit, Dirty: e.Dirty, Location: e.URI, Shared: e.Shared, Pinned: e.Pinned,
		})
	}
	for _, b := range builds {
		all = append(all, item{
			Kind: "build", Digest: b.Key, Size: b.Size, Alone: b.Size, Created: b.Created, LastUsed: b.LastUsed, Source: b.Source, Location: b.Path,
		})
	}
	return all
}

// List returns `sparkship ls`.
func List(caller job.Caller) *cli.Command {
	return &cli.Command{
		Name: "ls", Usage: "list the store and the local cache",
		Flags: flags.Cluster([]cli.Flag{flags.JSON()}), Action: flags.WithStore(caller, list),
	}
}

// Collect returns `sparkship gc`.
func Collect(caller job.Caller) *cli.Command {
	return &cli.Command{
		Name: "gc", Usage: "remove unused images, abandoned uploads, old builds and the rest of the cache, or only the named images",
		ArgsUsage: "[" + flags.Image + "...]", Args: true, Action: flags.WithStore(caller, collect),
		Flags: flags.Cluster([]cli.Flag{
			&cli.StringFlag{Name: "older-than", Value: "30d", Usage: "remove what has been unused for this `TIME`, such as 30d or 12h"},
			flags.Switch("dry-run", "say what would go, and remove nothing"),
		}),
	}
}

func list(command *cli.Context, j job.Job, store *hdfsupload.Store) error {
	cacheDir, _ := j.CacheDir() // Opening the store has reported any error.
	entries, storeErr := store.List(command.Context)
	builds, cacheErr := build.List(cacheDir)
	all := items(entries, builds)
	if command.Bool("json") {
		return errors.Join(output.JSON(all), storeErr, cacheErr)
	}
	rows := []string{"DIGEST\tKIND\tPLACE\tSIZE\tALONE\tMADE\tLAST USED\tSCRIPT\tCOMMIT\tMADE FROM"}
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
		commit := fmt.Sprintf("%.10s", cmp.Or(it.Commit, "-"))
		if it.Dirty {
			commit += "-dirty"
		}
		rows = append(rows, strings.Join([]string{
			fmt.Sprintf("%.12s", it.Digest), it.Kind, place, console.Size(it.Size), console.Size(it.Alone), humanize.Time(it.Created),
			humanize.Time(it.LastUsed), output.Printable(cmp.Or(it.Script, "-")), commit, output.Printable(it.Source),
		}, "\t"))
	}
	return errors.Join(output.Table(rows), storeErr, cacheErr)
}

func collect(command *cli.Context, j job.Job, store *hdfsupload.Store) error {
	olderThan, err := parseAge(command.String("older-than"))
	if err != nil {
		return err
	}
	if command.NArg() > 0 && command.IsSet("older-than") {
		return hint.Errorf("give one or the other", "`gc` removes a named image whatever its age, so `--older-than` cannot apply")
	}
	collected, failure := store.Collect(command.Context, hdfsupload.Sweep{OlderThan: olderThan, Images: command.Args().Slice()})
	removed := items(collected.Removed, nil)
	if command.NArg() == 0 {
		cacheDir, _ := j.CacheDir() // Opening the store has reported any error.
		cached, cacheErr := collectCache(cacheDir, olderThan, j.DryRun)
		spare, spareErr := collectSpare(command.Context, j, cacheDir, olderThan)
		removed, failure = slices.Concat(removed, cached, spare), errors.Join(failure, cacheErr, spareErr)
	} else if failure != nil && len(removed) == 0 {
		return failure
	}

	verb := "removed"
	if j.DryRun {
		verb = "would remove"
	}
	var lines []string
	for _, kept := range collected.Kept {
		lines = append(lines, fmt.Sprintf("kept %s: %s", kept.URI, kept.Reason))
	}
	var freed int64
	for _, it := range removed {
		lines = append(lines, fmt.Sprintf("%s %s (%s)", verb, it.Location, console.Size(it.Size)))
		freed += it.Size
	}
	lines = append(lines, fmt.Sprintf("%s %d in all (%s)", verb, len(removed), console.Size(freed)))
	return errors.Join(output.Lines(lines), failure)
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
