package envpack

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"sparkship/envpack/find"
	"sparkship/envpack/internal/layout"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/digest"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// The names under which the environment and the code are unpacked, side by side, in a container's working directory.
const (
	EnvAlias  = "sparkship_env"
	CodeAlias = "sparkship_code"
)

// An Image is all that a job runs on.
type Image struct {
	// Env is the environment on this host, or nil if the job keeps its own Python. Python is nil too if it stays here.
	Env    *find.Env
	Python *Python
	// Archives come in the order of their kinds.
	Archives []*Archive
	// DataDirs maps an alias to its data on this host.
	DataDirs map[string]string
	// Notices name what was left out and might be missed.
	Notices []error
	// BuildTime is 0 if nothing had to be built.
	BuildTime, ScanTime time.Duration

	request Request
	layout  *layout.Layout
}

// Python is the shipped interpreter. Glibc is the oldest version that the image runs on, and Arch its CPU, as `uname -m` names it.
type Python struct{ Version, Arch, Glibc string }

// Archive returns the first archive of a kind, or nil.
func (im *Image) Archive(kind Kind) *Archive {
	if at := slices.IndexFunc(im.Archives, func(a *Archive) bool { return a.Kind == kind }); at >= 0 {
		return im.Archives[at]
	}
	return nil
}

// Digest names the environment.
func (im *Image) Digest() digest.Digest { return im.Archive(Environment).Digest }

// mergedCode is where the start-up hook looks for code first.
const mergedCode = layout.OwnDir + "/code"

// Merged is one self-contained archive, code included.
func (im *Image) Merged() *Archive {
	return im.pythonArchive(Environment, EnvAlias, im.allEntries(), (*Image).Merged)
}

func (im *Image) allEntries() []*tree.Entry {
	entries, code := im.Archive(Environment).entries, im.Archive(Code)
	if code == nil {
		return entries
	}
	entries = append(slices.Clone(entries), &tree.Entry{Name: mergedCode, Kind: tree.Dir})
	for _, e := range code.entries {
		moved := *e
		moved.Name = path.Join(mergedCode, e.Name)
		entries = append(entries, &moved)
	}
	tree.Sort(entries)
	return entries
}

// FreshNotices returns the notices that no call on this host has returned lately. A new job can leave something behind
// although all that it does send is stored already.
func (im *Image) FreshNotices() (fresh []error) {
	dir := im.request.Host.ScanCache("notices")
	for _, notice := range im.Notices {
		if mark := dir.File(notice.Error()); !disk.Exists(mark) {
			fresh = append(fresh, notice)
			statcache.Trim(dir.Path)
			_ = statcache.WriteFile(mark) // At worst it is said again.
		}
	}
	return fresh
}

// JobVariable returns one shell-safe variable that the archive's start-up hook reads, applies and removes. The value is
// empty if the hook need be told nothing.
//
// setenv holds values that YARN's launch script would take for shell syntax; they are set exactly.
// PYTHONPATH leaks to containers. The hook drops its shipped entries from sys.path and PYTHONPATH so that they
// cannot shadow the shipped copy.
func (im *Image) JobVariable(setenv map[string]string) (name, value string) {
	// NUL cannot be part of a variable or a path, and this form needs no import at start-up.
	var records []string
	for _, key := range slices.Sorted(maps.Keys(setenv)) {
		records = append(records, "E"+key+"="+setenv[key])
	}
	for _, path := range im.layout.ShippedPaths {
		records = append(records, "P"+path)
	}
	for _, dir := range im.layout.ScriptFirst {
		records = append(records, "F"+dir)
	}
	for _, dir := range im.layout.ScriptLast {
		records = append(records, "L"+dir)
	}
	name = "SPARKSHIP_JOB"
	if len(setenv) > 0 {
		name += "_SECRET" // Spark hides a value from its UI and event log by its name, and one of these may be a password
	}
	return name, base64.StdEncoding.EncodeToString([]byte(strings.Join(records, "\x00")))
}
