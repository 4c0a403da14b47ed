package repo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// collect returns the sources of what went, and the reasons for what stayed.
func collect(t *testing.T, r *Repo, sweep Sweep) (removed []string, reasons string) {
	t.Helper()
	gone, kept, err := r.Collect(t.Context(), sweep)
	check(t, err)
	for _, item := range gone {
		removed = append(removed, item.Source)
	}
	for _, item := range kept {
		reasons += item.Reason
	}
	return removed, reasons
}

func expectKept(t *testing.T, r *Repo, sweep Sweep, reason string) {
	t.Helper()
	if removed, reasons := collect(t, r, sweep); removed != nil || !strings.Contains(reasons, reason) {
		t.Errorf("removed %q and kept for %q, want all kept for %q", removed, reasons, reason)
	}
	equal(t, "stored", lookUp(t, r, "env").Stored, true)
}

func TestCollectGoesByLastUse(t *testing.T) {
	r := newHost(t)
	ensure(t, r, "idle")
	ensure(t, r, "daily")
	age(t, r, 40*day)
	ensure(t, r, "daily")
	r = afterSubmits(t, r)
	for _, dryRun := range []bool{true, false} {
		removed, _ := collect(t, r, Sweep{OlderThan: 30 * day, DryRun: dryRun})
		equal(t, "removed", removed, []string{"/envs/idle"})
		equal(t, "the idle one is stored", lookUp(t, r, "idle").Stored, dryRun)
		equal(t, "the daily one is stored", lookUp(t, r, "daily").Stored, true)
	}
}

func TestCollectKeepsWhatMayBeNeeded(t *testing.T) {
	r := newHost(t)
	placed := ensure(t, r, "env")
	expectKept(t, r, Sweep{}, "a submit on this host")
	expectKept(t, otherHost(t, r), Sweep{}, "another host")

	r = afterSubmits(t, r)
	running := func(context.Context, []Item) map[string]string { return map[string]string{placed.Path: "a job runs"} }
	expectKept(t, r, Sweep{Needed: running}, "a job runs")
	check(t, os.WriteFile(beside(placed, "notes.txt"), nil, 0o600))
	expectKept(t, r, Sweep{}, "notes.txt")

	check(t, os.Remove(beside(placed, "notes.txt")))
	age(t, r, Grace+time.Hour)
	removed, _ := collect(t, otherHost(t, r), Sweep{})
	equal(t, "removed once nothing objects", removed, []string{"/envs/env"})
}

func TestSubmitJustBeforeTheMarkOfRemovalKeepsTheArchive(t *testing.T) {
	r := newHost(t)
	ensure(t, r, "env")
	age(t, r, 40*day)
	collector := otherHost(t, r)
	collector.FS = &interleaved{FS: r.FS, beforeTouch: func() { ensure(t, r, "env") }}
	expectKept(t, collector, Sweep{OlderThan: 30 * day}, "in the meantime")
	equal(t, "uploaded again", ensure(t, r, "env").Uploaded, false)
}

func TestSubmitAfterTheMarkOfRemovalIsNotGivenTheArchive(t *testing.T) {
	r := newHost(t)
	ensure(t, r, "env")
	age(t, r, 40*day)
	collector := otherHost(t, r)
	collector.FS = &interleaved{FS: r.FS, beforeRemove: func() {
		// The removal cannot go on until this returns, so the submit waits for as long as it is let.
		ctx, cancel := context.WithTimeout(t.Context(), settlePause/2)
		defer cancel()
		if placed, err := tryEnsure(ctx, r, archiveOf("env")); placed.Stored || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %+v and %v, want the submit to wait", placed, err)
		}
	}}
	removed, _ := collect(t, collector, Sweep{OlderThan: 30 * day})
	equal(t, "removed", removed, []string{"/envs/env"})
	equal(t, "uploaded afterwards", ensure(t, r, "env").Uploaded, true)
}

func TestCollectSparesAnUploadUnderWay(t *testing.T) {
	r := newHost(t)
	here, elsewhere := *r, otherHost(t, r)
	r.FS = &interleaved{FS: r.FS, beforeRename: func() {
		collect(t, &here, Sweep{})
		collect(t, elsewhere, Sweep{})
		equal(t, "stages", len(stages(t, r)), 1)
	}}
	equal(t, "uploaded", ensure(t, r, "env").Uploaded, true)
}

func TestCollectRemovesAbandonedUploads(t *testing.T) {
	r := newHost(t)
	stage := func(host string) string {
		return filepath.Join(r.Root, "ann", "v1", "tmp-"+host+"-"+strings.Repeat("A", 26))
	}
	check(t, os.MkdirAll(stage(r.Leases.Host), 0o700))
	check(t, os.MkdirAll(stage("elsewhere"), 0o700))
	collect(t, r, Sweep{})
	equal(t, "stages", stages(t, r), []string{stage("elsewhere")})
	age(t, r, Grace+time.Hour)
	collect(t, r, Sweep{})
	equal(t, "stages after the grace", stages(t, r), nil)
}
