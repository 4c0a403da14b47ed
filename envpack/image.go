package envpack

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"
	"time"

	"sparkship/envpack/assembly"
	"sparkship/envpack/find"
	"sparkship/envpack/internal/adapt"
	"sparkship/envpack/internal/bytecode"
	"sparkship/envpack/internal/tree"
	"sparkship/envpack/internal/workdir"
	"sparkship/internal/digest"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// The names that the environment and the code have, side by side, in a container's working directory.
const (
	EnvAlias  = assembly.EnvAlias
	CodeAlias = workdir.Mirror
)

// An Image is all that a job runs on.
type Image struct {
	// Env is the environment on this host, or nil if the job keeps its own Python.
	Env *find.Env
	// Python is nil unless the environment is shipped.
	Python *Python
	// PythonVersion, such as "3.11.2", is known wherever Env is, even if that stays on this host.
	PythonVersion string
	// Archives are in this order: the launcher, the environment, the code, the data, and the one with the manifest.
	Archives []*Archive
	// Manifest describes the image, if it has archives.
	Manifest Manifest
	// DataDirs maps an alias to its data on this host.
	DataDirs map[string]string
	// Notices name what was left out and might be missed.
	Notices []error
	// Restored is set for an image that Restore has returned. It has no tree, so it cannot be merged or compared.
	Restored *Restored
	// BuildTime is 0 if nothing had to be built.
	BuildTime, ScanTime time.Duration

	request Request
	contents
	manifestJSON []byte
	digest       digest.Digest

	// What the archives share while they are written.
	bytecode  *bytecode.Maker
	scans     []scanned
	confirmed once
}

// Python is the shipped interpreter.
type Python = assembly.Python

// Digest names the image. It is the SHA-256 of ManifestJSON.
func (im *Image) Digest() digest.Digest { return im.digest }

// ManifestJSON returns the manifest as it is stored. It is nil if the image has no archives.
func (im *Image) ManifestJSON() []byte { return im.manifestJSON }

// Totals counts the entries in the layers of one kind, and their bytes before compression.
func (im *Image) Totals(kind Kind) (entries int, size int64) {
	for _, a := range im.Archives {
		if a.Kind == kind {
			entries += a.Entries
			size += a.Size
		}
	}
	return entries, size
}

// Merged is the whole tree as one archive, code included. It runs read-only, with no launcher.
func (im *Image) Merged() *Archive {
	// Only the launcher could switch to the glibc that travels.
	entries := slices.DeleteFunc(slices.Concat(im.env, im.code), func(e *tree.Entry) bool {
		return disk.Within(adapt.GlibcDir, e.Name)
	})
	for name, text := range adapt.Mover() {
		entries = append(entries, textFile(path.Join(im.layout.OwnSite(), name), text))
	}
	tree.Sort(entries)
	merged := newArchive(im, Environment, entries)
	merged.Alias = EnvAlias
	return merged
}

// CheckMerged refuses to make one archive that would not run on the request's NodeGlibc, since that brings no glibc.
func (im *Image) CheckMerged() error {
	if im.request.NodeGlibc == "" {
		return nil
	}
	return im.layout.Linker.RequireGlibc(im.request.NodeGlibc, "")
}

// Remember keeps the manifest for Previous. It writes nothing if that has not changed.
func (im *Image) Remember() error {
	path := lastManifest(im)
	if bytes.Equal(statcache.Load(path), im.manifestJSON) {
		return nil
	}
	statcache.Trim(filepath.Dir(path))
	return statcache.Store(path, im.manifestJSON)
}

// Previous returns the manifest that was last remembered for this environment, or nil if there is none or it is the
// same.
func (im *Image) Previous() []byte {
	if kept := statcache.Load(lastManifest(im)); !bytes.Equal(kept, im.manifestJSON) {
		return kept
	}
	return nil
}

func lastManifest(im *Image) string {
	return im.request.Host.ScanCache("manifests").File(im.Env.Prefix)
}

// FreshNotices returns the notices that no call on this host has returned lately. An upload is not the only time to
// show them: a new job can leave something behind although all that it sends is stored already.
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
