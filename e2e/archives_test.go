package e2e

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// filesBelow lists HDFS by path. Files may come and go meanwhile.
func filesBelow(t *testing.T, dir string) map[string]fs.FileInfo {
	t.Helper()
	files := map[string]fs.FileInfo{}
	must(t, cluster.HDFS.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !info.IsDir() {
			files[path] = info
		}
		return err
	}))
	return files
}

func (e *edge) store() string { return "/user/" + e.user + "/.sparkship" }

var published = regexp.MustCompile(`/v1/[0-9a-f]{64}/sparkship-[0-9a-f]{64}\.tar\.gz$`)

// archive is a published file in HDFS. YARN compares mtimes to the millisecond.
type archive struct {
	Path        string
	Size, MTime int64
}

// archives lists the user's store, oldest first, and checks that nobody else can read any of it.
func (e *edge) archives() []archive {
	e.t.Helper()
	var found []archive
	for path, info := range filesBelow(e.t, e.store()) {
		if info.Mode().Perm()&0o077 != 0 {
			e.t.Errorf("%s has the mode %s", path, info.Mode())
		}
		if published.MatchString(path) {
			found = append(found, archive{path, info.Size(), info.ModTime().UnixMilli()})
		}
	}
	slices.SortFunc(found, func(a, b archive) int { return int(a.MTime - b.MTime) })
	return found
}

// holds checks how many archives the user's store has, and returns them.
func (e *edge) holds(count int) []archive {
	e.t.Helper()
	found := e.archives()
	if len(found) != count {
		e.t.Fatalf("want %d archives in the store, got %+v", count, found)
	}
	return found
}

// nodeCopy checks that the node has unpacked an archive once, privately, and returns where.
func (e *edge) nodeCopy(a archive) string {
	e.t.Helper()
	copies, err := filepath.Glob(filepath.Join(e.nodeCache(), "*", path.Base(a.Path)))
	if err != nil || len(copies) != 1 {
		e.t.Fatalf("want one copy of %s on the node, got %q (%v)", a.Path, copies, err)
	}
	return copies[0]
}

// nodeCache is where YARN unpacks what only this user can read.
func (e *edge) nodeCache() string {
	return filepath.Join(cluster.NodeDir(), "local", "usercache", e.user, "filecache")
}

var stagedBySpark = regexp.MustCompile(`Uploading resource (\S+)`)

// staged returns the names of the files that Spark itself copied to HDFS for the job.
func (r result) staged() []string {
	var names []string
	for _, match := range stagedBySpark.FindAllStringSubmatch(r.stderr, -1) {
		name, _, _ := strings.Cut(path.Base(match[1]), "#")
		names = append(names, name)
	}
	return names
}

// usedInPlace checks that Spark handed these archives to YARN where they lie, without copying them.
func (r result) usedInPlace(archives ...archive) {
	r.t.Helper()
	for _, a := range archives {
		notCopied := regexp.MustCompile(`Not copying hdfs:\S*` + regexp.QuoteMeta(a.Path))
		if !notCopied.MatchString(r.stderr) || slices.Contains(r.staged(), path.Base(a.Path)) {
			r.t.Errorf("want %s used in place: %s", a.Path, r)
		}
	}
}
