package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Stores that earlier releases wrote must still hit, so the names are spelled out.
func TestPublishWritesFormatV1(t *testing.T) {
	r := newHost(t)
	placed := ensure(t, r, "env")
	const digest = "b77349bf1fa9b26d45d545d7d64dad96737e9cfbb3cbb5f5d10fb77b0fcc44ad"
	equal(t, "place", placed.Path, r.Root+"/ann/v1/"+digest+"/sparkship-"+digest+".tar.gz")
	files, err := os.ReadDir(filepath.Dir(placed.Path))
	check(t, err)
	var names []string
	for _, file := range files {
		names = append(names, file.Name())
	}
	equal(t, "files", names, []string{"from-0-L2VudnMvZW52", "size-3", "sparkship-" + digest + ".tar.gz", "used-" + r.Leases.Host})
	equal(t, "uploaded", placed.Uploaded, true)
	equal(t, "mode", stat(t, placed.Path).Mode(), 0o600)
	equal(t, "stages", stages(t, r), nil)
}

func TestLookupPlansAndThenFinds(t *testing.T) {
	r := newHost(t)
	planned := lookUp(t, r, "env")
	equal(t, "stored at first", planned.Stored, false)
	_, err := os.Stat(r.Root)
	equal(t, "the root is still missing", errors.Is(err, os.ErrNotExist), true)

	equal(t, "place", ensure(t, r, "env").Path, planned.Path)
	found := lookUp(t, otherHost(t, r), "env")
	equal(t, "found", fmt.Sprintln(found.Stored, found.Size, found.Source), "true 3 /envs/env\n")
}

func TestHitMarksTheUseAndLeavesTheArchive(t *testing.T) {
	r := newHost(t)
	first := ensure(t, r, "env")
	age(t, r, 30*day)
	published := stat(t, first.Path).ModTime()
	for _, host := range []*Repo{r, otherHost(t, r)} {
		equal(t, "uploaded again", ensure(t, host, "env").Uploaded, false)
		equal(t, "the archive's time", stat(t, first.Path).ModTime(), published)
		equal(t, "the mark is new", time.Since(stat(t, beside(first, "used-"+host.Leases.Host)).ModTime()) < day, true)
	}
}

func TestTruncatedArchiveIsNotFoundAndIsReplaced(t *testing.T) {
	r := newHost(t)
	check(t, os.Truncate(ensure(t, r, "env").Path, 1))
	equal(t, "stored", lookUp(t, r, "env").Stored, false)
	equal(t, "uploaded", ensure(t, r, "env").Uploaded, true)
}

func TestDamageBesideAStrangersFileIsLeftAlone(t *testing.T) {
	r := newHost(t)
	placed := ensure(t, r, "env")
	check(t, os.Truncate(placed.Path, 1))
	check(t, os.WriteFile(beside(placed, "notes.txt"), []byte("mine"), 0o600))
	if _, err := tryEnsure(t.Context(), r, archiveOf("env")); err == nil || !strings.Contains(err.Error(), "did not put there") {
		t.Errorf("got %v, want a refusal", err)
	}
	equal(t, "the file", readFile(t, beside(placed, "notes.txt")), "mine")
}

func TestArchiveThatOthersCanWriteIsRefused(t *testing.T) {
	r := newHost(t)
	check(t, os.Chmod(ensure(t, r, "env").Path, 0o666))
	if placed, err := tryEnsure(t.Context(), r, archiveOf("env")); placed.Stored || err == nil || !strings.Contains(err.Error(), "other users can write") {
		t.Errorf("got %+v and %v, want a refusal", placed, err)
	}
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	r, archive, broken := newHost(t), archiveOf("env"), errors.New("a file has changed")
	archive.Write = func(_ context.Context, out io.Writer) error {
		_, err := io.WriteString(out, "e")
		return errors.Join(err, broken)
	}
	_, err := tryEnsure(t.Context(), r, archive)
	if own := (WriteError{}); !errors.As(err, &own) || !errors.Is(own.Err, broken) {
		t.Errorf("got %v, want the writer's own error", err)
	}
	equal(t, "stages", stages(t, r), nil)
	equal(t, "stored", lookUp(t, r, "env").Stored, false)
}

func TestLoserOfTheRenameTakesTheWinnersArchive(t *testing.T) {
	r := newHost(t)
	rival := otherHost(t, r)
	var winners os.FileInfo
	r.FS = &interleaved{FS: r.FS, beforeRename: func() { winners = stat(t, ensure(t, rival, "env").Path) }}
	lost := ensure(t, r, "env")
	equal(t, "uploaded", lost.Uploaded, false)
	equal(t, "the winner's file is still there", os.SameFile(stat(t, lost.Path), winners), true)
	equal(t, "stages", stages(t, r), nil)
}

func TestOneOfManyHostsPublishes(t *testing.T) {
	r := newHost(t)
	var hosts sync.WaitGroup
	var uploads atomic.Int32
	for range 8 {
		host := otherHost(t, r)
		hosts.Go(func() {
			if placed, err := tryEnsure(t.Context(), host, archiveOf("env")); err != nil || !placed.Stored {
				t.Errorf("got %+v and %v", placed, err)
			} else if placed.Uploaded {
				uploads.Add(1)
			}
		})
	}
	hosts.Wait()
	equal(t, "uploads", uploads.Load(), 1)
	equal(t, "stages", stages(t, r), nil)
}

func TestClaimIgnoresTheMarkOfARemovalThatDied(t *testing.T) {
	r := newHost(t)
	check(t, os.WriteFile(beside(ensure(t, r, "env"), "removing-elsewhere"), nil, 0o600))
	age(t, r, 2*removalLifetime)
	equal(t, "uploaded again", ensure(t, r, "env").Uploaded, false)
}
