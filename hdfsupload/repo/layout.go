// Package repo is the store's layout and protocol, the same on every route. docs/store.md derives the order of its
// writes and deletes.
package repo

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/lease"
	"sparkship/internal/digest"
)

const (
	format    = "v2"
	oldFormat = "v1"
	// sharedSuffix names a user's second folder, which other users can read.
	sharedSuffix = ".shared"
	layersDir    = "layers"
	recordsDir   = "images"

	privateMode fs.FileMode = 0o700
	publicMode  fs.FileMode = 0o755
)

const (
	// markLifetime is how long a submit relies on its host's mark of use without renewing it.
	markLifetime = 24 * time.Hour
	// Grace is how long another host's mark of use protects an image.
	Grace = 2 * markLifetime
	// A removal gives up after removalTimeout. The rest of its marks' life is for clocks that differ.
	removalTimeout  = 10 * time.Minute
	removalLifetime = time.Hour
)

// Repo is one user's view of one store.
type Repo struct {
	FS         fsys.FS
	Root, User string
	// RootMode is given to a root that has to be made.
	RootMode fs.FileMode
	// OwnRoot refuses a root that is another user's.
	OwnRoot bool
	// NoSharing keeps every layer private, without a warning.
	NoSharing bool
	// Native says that each path costs a round trip, and that a directory's time moves whenever its names change.
	Native bool
	// Slow says that each call of FS starts a JVM.
	Slow bool
	// Bucket says that FS is an object store, whose owners and modes are made up.
	Bucket bool
	// Encrypted is set once any route to this store has seen that it lies in an encryption zone.
	Encrypted *bool
	// Workers is how many layers are packed at once.
	Workers int
	// SpoolDir holds packed layers until a fsys.TreePutter takes them all.
	SpoolDir string
	Leases   *lease.Table
	Log      zerolog.Logger
}

// An area is a directory of layers and of the records that name them. Each user has a private one, whose records are
// images, and may have a shared one, whose records are sets of shared layers.
type area struct {
	Dir, Owner string
	Shared     bool
}

func (r *Repo) privateArea() area {
	return area{Dir: path.Join(r.Root, folderName(r.User), format), Owner: r.User}
}

func (r *Repo) sharedArea(owner string) area {
	return area{Dir: path.Join(r.Root, folderName(owner)+sharedSuffix, format), Owner: owner, Shared: true}
}

func (a area) folder() string                { return path.Dir(a.Dir) }
func (a area) layers() string                { return path.Join(a.Dir, layersDir) }
func (a area) records() string               { return path.Join(a.Dir, recordsDir) }
func (a area) record(d digest.Digest) string { return path.Join(a.records(), d.String()) }

// layer returns a file's path. All layers lie in one directory, since Spark asks the NameNode about each parent.
func (a area) layer(d digest.Digest, c copyID) string { return path.Join(a.layers(), layerName(d, c)) }

func (a area) mode() fs.FileMode {
	if a.Shared {
		return publicMode
	}
	return privateMode
}

// folderName keeps out of a path what Spark would take for a list or a pattern, as in DOMAIN\user.
func folderName(user string) string {
	var name strings.Builder
	for i, c := range []byte(user) {
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("_-@", c) >= 0 || c == '.' && i > 0 {
			name.WriteByte(c)
		} else {
			fmt.Fprintf(&name, "=%02X", c)
		}
	}
	return name.String()
}

// lineage returns p and the directories above it, from the top down.
func lineage(p string) []string {
	if p == "/" {
		return []string{p}
	}
	return append(lineage(path.Dir(p)), p)
}
