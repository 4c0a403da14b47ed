package submit

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"sparkship/confgen"
	"sparkship/envpack/build"
	"sparkship/hdfsupload"
	"sparkship/submit/console"
)

// A holding is an archive in a store, or a build in the local cache.
type holding struct {
	Kind     string    `json:"kind"`
	Digest   string    `json:"digest"`
	Size     int64     `json:"size"`
	Created  time.Time `json:"created"`
	LastUsed time.Time `json:"last_used"`
	Source   string    `json:"source"`
	Location string    `json:"location"`
	Shared   bool      `json:"shared"`
}

func holdings(archives []hdfsupload.Entry, builds []build.Entry) []holding {
	all := []holding{}
	for _, a := range archives {
		all = append(all, holding{"archive", a.Digest.String(), a.Size, a.Created, a.LastUsed, a.Source, a.URI, a.Shared})
	}
	for _, b := range builds {
		all = append(all, holding{"build", b.Key, b.Size, b.Created, b.LastUsed, b.Source, b.Path, false})
	}
	return all
}

// openSiteStore opens the store that this host's jobs use: the cluster's, if it has one.
func (j *job) openSiteStore(ctx context.Context) error {
	if j.inv.SeesHadoop() {
		j.assumeCluster()
	}
	if err := j.openCache(); err != nil {
		return err
	}
	return j.openStore(ctx)
}

// warnIfOnlyLocal is for commands that look as if they had reached the cluster. Under cron, its variables are often unset.
func (j *job) warnIfOnlyLocal() {
	if manager := j.inv.Manager(); j.settings.Store == "" && !j.inv.SeesHadoop() && (manager == confgen.Local || manager == confgen.YARN) {
		j.console.Log.Warn().Str("hint", "set HADOOP_CONF_DIR or SPARK_HOME, or name the store with `--store`").
			Msg("found no Hadoop settings, so only the local cache is used")
	}
}

func (j *job) list(ctx context.Context, command *cli.Context) error {
	if err := j.openSiteStore(ctx); err != nil {
		return err
	}
	j.warnIfOnlyLocal()
	archives, storeErr := j.store.List(ctx)
	builds, cacheErr := build.List(j.cacheDir)
	all := holdings(archives, builds)
	if command.Bool("json") {
		return errors.Join(printJSON(all), storeErr, cacheErr)
	}
	rows := []string{"DIGEST\tKIND\tPLACE\tSIZE\tMADE\tLAST USED\tMADE FROM"}
	for _, h := range all {
		place, _, isURI := strings.Cut(h.Location, ":")
		if !isURI || place == "file" || h.Kind == "build" {
			place = "local"
		}
		if h.Shared {
			place += ",shared"
		}
		rows = append(rows, fmt.Sprintf("%.12s\t%s\t%s\t%s\t%s\t%s\t%s",
			h.Digest, h.Kind, place, console.Size(h.Size), humanize.Time(h.Created), humanize.Time(h.LastUsed), h.Source))
	}
	return errors.Join(printTable(rows), storeErr, cacheErr)
}

func (j *job) collect(ctx context.Context, command *cli.Context) error {
	olderThan, err := parseAge(command.String("older-than"))
	if err != nil {
		return err
	}
	if err := j.openSiteStore(ctx); err != nil {
		return err
	}
	j.warnIfOnlyLocal()
	collected, storeErr := j.store.Collect(ctx, olderThan, j.dryRun)
	builds, cacheErr := build.Collect(j.cacheDir, olderThan, j.dryRun)

	verb := "removed"
	if j.dryRun {
		verb = "would remove"
	}
	var lines []string
	for _, kept := range collected.Kept {
		lines = append(lines, fmt.Sprintf("kept %s: %s", kept.URI, kept.Reason))
	}
	var freed int64
	removed := holdings(collected.Removed, builds)
	for _, h := range removed {
		lines = append(lines, fmt.Sprintf("%s %s (%s)", verb, h.Location, console.Size(h.Size)))
		freed += h.Size
	}
	lines = append(lines, fmt.Sprintf("%s %d in all (%s)", verb, len(removed), console.Size(freed)))
	return errors.Join(printLines(lines), storeErr, cacheErr)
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
		return 0, console.Problemf("give a number with its unit, such as `30d`, `12h` or `0s`", "bad value for `--older-than`: `%s`", text)
	}
	return age, nil
}
