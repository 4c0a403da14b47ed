package repo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/fsys/local"
	"sparkship/hdfsupload/lease"
)

const day = 24 * time.Hour

// newHost gives ann an empty store on the local disk.
func newHost(t *testing.T) *Repo {
	t.Parallel()
	disk := local.FS{UserName: func(int) string { return "ann" }}
	return otherHost(t, &Repo{FS: disk, Root: filepath.Join(t.TempDir(), "store"), User: "ann", RootMode: 0o711})
}

// otherHost shares r's store, and none of its locks.
func otherHost(t *testing.T, r *Repo) *Repo {
	other := *r
	leases, err := lease.Open(r.Root, t.TempDir())
	check(t, err)
	other.Leases = leases
	return &other
}

// afterSubmits is r's host once its submits have ended. A lease lasts as long as the process, so it gets new locks.
func afterSubmits(t *testing.T, r *Repo) *Repo {
	later := otherHost(t, r)
	later.Leases.Host = r.Leases.Host
	return later
}

// interleaved lets a test act at one exact step of the protocol.
type interleaved struct {
	fsys.FS
	beforeRename, beforeTouch, beforeRemove func()
}

func (f *interleaved) Rename(ctx context.Context, from, to string) error {
	runOnce(&f.beforeRename)
	return f.FS.Rename(ctx, from, to)
}

func (f *interleaved) Touch(ctx context.Context, files []string) error {
	runOnce(&f.beforeTouch)
	return f.FS.Touch(ctx, files)
}

func (f *interleaved) Remove(ctx context.Context, paths []string) error {
	runOnce(&f.beforeRemove)
	return f.FS.Remove(ctx, paths)
}

func runOnce(step *func()) {
	if run := *step; run != nil {
		*step = nil
		run()
	}
}

func archiveOf(content string) Archive {
	return Archive{
		Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Source: "/envs/" + content,
		Write: func(_ context.Context, out io.Writer) error {
			_, err := io.WriteString(out, content)
			return err
		},
	}
}

func tryEnsure(ctx context.Context, r *Repo, a Archive) (Placed, error) {
	placed, err := r.Ensure(ctx, map[string]Archive{a.Digest: a})
	return placed[a.Digest], err
}

func ensure(t *testing.T, r *Repo, content string) Placed {
	t.Helper()
	placed, err := tryEnsure(t.Context(), r, archiveOf(content))
	check(t, err)
	equal(t, "the stored archive", readFile(t, placed.Path), content)
	return placed
}

func lookUp(t *testing.T, r *Repo, content string) Placed {
	t.Helper()
	digest := archiveOf(content).Digest
	placed, err := r.Lookup(t.Context(), []string{digest})
	check(t, err)
	return placed[digest]
}

// age makes everything in the store look that old.
func age(t *testing.T, r *Repo, by time.Duration) {
	t.Helper()
	then := time.Now().Add(-by)
	check(t, filepath.WalkDir(r.Root, func(file string, _ fs.DirEntry, err error) error {
		check(t, err)
		return os.Chtimes(file, then, then)
	}))
}

// stages returns the uploads that are under way or were left.
func stages(t *testing.T, r *Repo) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(r.Root, "*", "v1", "tmp-*"))
	check(t, err)
	return found
}

func beside(p Placed, name string) string { return filepath.Join(filepath.Dir(p.Path), name) }

func stat(t *testing.T, file string) fs.FileInfo {
	t.Helper()
	info, err := os.Stat(file)
	check(t, err)
	return info
}

func readFile(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	check(t, err)
	return string(content)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got)\n%s", what, diff)
	}
}
