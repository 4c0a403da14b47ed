package repo

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/fsys/local"
	"sparkship/hdfsupload/lease"
	"sparkship/internal/digest"
)

const day = 24 * time.Hour

// newHost gives ann an empty store on the local disk.
func newHost(t *testing.T) *Repo {
	t.Parallel()
	disk := local.FS{UserName: func(int) string { return "ann" }}
	return otherHost(t, &Repo{FS: disk, Root: filepath.Join(t.TempDir(), "store"), User: "ann", RootMode: 0o711, Workers: 2, Encrypted: new(bool)})
}

// otherHost shares r's store, and none of its locks.
func otherHost(t *testing.T, r *Repo) *Repo {
	other := *r
	other.Leases, other.Encrypted = lease.Open(r.Root, t.TempDir()), new(bool)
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
	beforeTouch, beforeRemove func()
}

func (f *interleaved) Touch(ctx context.Context, files []string) error {
	runOnce(&f.beforeTouch, files)
	return f.FS.Touch(ctx, files)
}

func (f *interleaved) Remove(ctx context.Context, paths []string) error {
	runOnce(&f.beforeRemove, paths)
	return f.FS.Remove(ctx, paths)
}

func runOnce(step *func(), paths []string) {
	if run := *step; run != nil && len(paths) > 0 {
		*step = nil
		run()
	}
}

// imageOf has a layer for each content, and is named after the first.
func imageOf(contents ...string) Image {
	image := Image{Source: "/envs/" + contents[0], Manifest: []byte(strings.Join(contents, "+") + "\n"), Layers: map[digest.Digest]Layer{}}
	image.Digest = digest.Of(image.Manifest)
	for _, content := range contents {
		image.Layers[digest.Of([]byte(content))] = Layer{Write: func(_ context.Context, out io.Writer) error {
			_, err := io.WriteString(out, content)
			return err
		}}
	}
	return image
}

// ensure publishes an image, and returns the place of its last layer.
func ensure(t *testing.T, r *Repo, contents ...string) (placed Placed) {
	t.Helper()
	placement, err := r.Publish(t.Context(), imageOf(contents...), false)
	check(t, err)
	for _, content := range contents {
		placed = placement.Layers[digest.Of([]byte(content))]
		equal(t, "the stored layer", readFile(t, placed.Path), content)
	}
	return placed
}

func lookUp(t *testing.T, r *Repo, content string) Placed {
	t.Helper()
	placement, err := r.Lookup(t.Context(), imageOf(content))
	check(t, err)
	return placement.Layers[digest.Of([]byte(content))]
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
	found, err := filepath.Glob(filepath.Join(r.Root, "*", "v2", "layers", "tmp-*"))
	check(t, err)
	return found
}

func inRecord(r *Repo, content, name string) string {
	return filepath.Join(r.privateArea().record(imageOf(content).Digest), name)
}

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
