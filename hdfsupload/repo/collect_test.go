package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sparkship/hdfsupload/fsys"
	"sparkship/internal/digest"
	"sparkship/internal/disk"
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
	ensure(t, r, "env")
	expectKept(t, r, Sweep{}, "a submit on this host")
	expectKept(t, otherHost(t, r), Sweep{}, "another host")

	r = afterSubmits(t, r)
	running := func(context.Context, []Item) map[string]string {
		return map[string]string{inRecord(r, "env", ""): "a job runs"}
	}
	expectKept(t, r, Sweep{Needed: running}, "a job runs")
	check(t, os.WriteFile(inRecord(r, "env", "notes.txt"), nil, 0o600))
	expectKept(t, r, Sweep{}, "notes.txt")

	check(t, os.Remove(inRecord(r, "env", "notes.txt")))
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
		ctx, cancel := context.WithTimeout(t.Context(), gcPause/2)
		defer cancel()
		if placed, err := r.Publish(ctx, imageOf("env"), false); len(placed.Layers) > 0 || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %+v and %v, want the submit to wait", placed, err)
		}
	}}
	removed, _ := collect(t, collector, Sweep{OlderThan: 30 * day})
	equal(t, "removed", removed, []string{"/envs/env"})
	equal(t, "uploaded afterwards", ensure(t, r, "env").Uploaded, true)
}

func TestNewImageJustBeforeTheMarksKeepsTheLayerThatItShares(t *testing.T) {
	r := newHost(t)
	base := ensure(t, r, "old code", "env")
	age(t, r, 40*day)
	collector := otherHost(t, r)
	collector.FS = &interleaved{FS: r.FS, beforeTouch: func() { equal(t, "place", ensure(t, r, "new code", "env").Path, base.Path) }}
	removed, _ := collect(t, collector, Sweep{OlderThan: 30 * day})
	equal(t, "removed", removed, []string{"/envs/old code"})
	equal(t, "the layer", readFile(t, base.Path), "env")
	equal(t, "the old code is stored", lookUp(t, r, "old code").Stored, false)
}

// The submit has chosen the layer, and names it only after gc has looked for the last time.
func TestNewImageAfterTheMarksGetsACopyOfItsOwn(t *testing.T) {
	r := newHost(t)
	doomed := ensure(t, r, "old code", "env")
	age(t, r, 40*day)
	collector, decided, resume, ended := otherHost(t, r), make(chan bool), make(chan bool), make(chan error)
	collector.FS = &interleaved{FS: r.FS, beforeRemove: func() { close(decided); <-resume }}
	r.FS = &interleaved{FS: r.FS, beforeTouch: func() {
		go func() {
			_, _, err := collector.Collect(t.Context(), Sweep{OlderThan: 30 * day})
			ended <- err
		}()
		<-decided
	}}
	given := ensure(t, r, "new code", "env")
	close(resume)
	check(t, <-ended)
	equal(t, "the doomed copy is there", disk.Exists(doomed.Path), false)
	equal(t, "the copy that was given", readFile(t, given.Path), "env")
}

func TestMarksOfAKilledCollectRunOut(t *testing.T) {
	r := newHost(t)
	ensure(t, r, "env")
	leave := func(host string) {
		name := gcPrefix + host + "-run-" + string(recordKey(imageOf("env").Digest))
		check(t, os.WriteFile(filepath.Join(r.privateArea().Dir, name), nil, 0o600))
	}
	leave("elsewhere")
	age(t, r, 2*removalLifetime)
	leave(r.Leases.Host)
	equal(t, "uploaded again", ensure(t, r, "env").Uploaded, false)
}

func TestCollectSparesAnUploadUnderWay(t *testing.T) {
	r := newHost(t)
	here, elsewhere := *r, otherHost(t, r)
	sweep := func() {
		collect(t, &here, Sweep{})
		collect(t, elsewhere, Sweep{})
	}
	writes := 0
	r.FS = &interleaved{FS: r.FS, beforeTouch: sweep}
	image := imageOf("env")
	image.Layers[digest.Of([]byte("env"))] = Layer{Write: func(context.Context, io.Writer) error {
		writes++
		sweep()
		return nil
	}}
	_, err := r.Publish(t.Context(), image, false)
	check(t, err)
	equal(t, "writes", writes, 1)
}

func TestCollectRemovesAbandonedUploads(t *testing.T) {
	r := newHost(t)
	stage := func(host string) string {
		return filepath.Join(r.Root, "ann", "v2", "layers", "tmp-"+host+"-"+strings.Repeat("A", 26))
	}
	check(t, os.MkdirAll(stage(r.Leases.Host), 0o700))
	check(t, os.MkdirAll(stage("elsewhere"), 0o700))
	collect(t, r, Sweep{})
	equal(t, "stages", stages(t, r), []string{stage("elsewhere")})
	age(t, r, Grace+time.Hour)
	collect(t, r, Sweep{})
	equal(t, "stages after the grace", stages(t, r), nil)
}

// fullQuota allows no more names than the store has, and makes those of one call last first, as parallel calls may.
type fullQuota struct {
	fsys.FS
	root  string
	limit int
}

func (f fullQuota) names() (count int) {
	_ = filepath.WalkDir(f.root, func(string, fs.DirEntry, error) error { count++; return nil })
	return count
}

func (f fullQuota) Touch(ctx context.Context, files []string) error {
	for _, file := range slices.Backward(files) {
		if !disk.Exists(file) && f.names() >= f.limit {
			return errors.New("the quota is exceeded")
		}
		if err := f.FS.Touch(ctx, []string{file}); err != nil {
			return err
		}
	}
	return nil
}

func TestCollectWorksItsWayOutOfAFullNameQuota(t *testing.T) {
	r := newHost(t)
	for _, image := range []string{"a", "b"} {
		contents := []string{image}
		for i := range 4 * keysPerMark {
			contents = append(contents, fmt.Sprint(image, i))
		}
		ensure(t, r, contents...)
	}
	age(t, r, day)
	r = afterSubmits(t, r)
	quota := fullQuota{FS: r.FS, root: r.Root}
	quota.limit = quota.names()
	r.FS = quota

	removed, _ := collect(t, r, Sweep{})
	slices.Sort(removed)
	equal(t, "removed, the layers aside", slices.DeleteFunc(removed, func(source string) bool { return source == "" }), []string{"/envs/a", "/envs/b"})
	left, err := os.ReadDir(r.privateArea().layers())
	check(t, err)
	equal(t, "layers left", len(left), 0)
}
