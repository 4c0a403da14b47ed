// Package repo is the store's layout and protocol, the same on every route. docs/store.md derives the order of its
// writes and deletes.
package repo

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/lease"
)

const (
	formatVersion = "v1"
	// sharedSuffix names a user's second folder, for what is shared although the first is private.
	sharedSuffix = ".shared"

	privateMode fs.FileMode = 0o700
	publicMode  fs.FileMode = 0o755
)

// What is known about an archive is in the names of empty files beside it, so one listing tells all.
const (
	sizePrefix     = "size-"
	sourcePrefix   = "from-"
	usePrefix      = "used-"
	removalPrefix  = "removing-"
	guestUsePrefix = ".used-"

	// sourcePiece fits HDFS's limit of 255 bytes for a name, once encoded.
	sourcePiece     = 180
	maxSourcePieces = 6
)

const (
	// markLifetime is how long a submit relies on its host's mark of use without renewing it.
	markLifetime = 24 * time.Hour
	// Grace is how long another host's mark of use protects an archive.
	Grace = 2 * markLifetime
	// A removal gives up after removalTimeout. The rest of its mark's life is for clocks that differ.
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
	Share   bool
	// Slow says that each call of FS starts a JVM.
	Slow bool
	// Bucket says that FS is an object store, whose owners and modes are made up and whose rename is a copy.
	Bucket bool
	Leases *lease.Table
	// RootOwner is who owned the root when it was last seen. Knowing it beforehand saves a call.
	RootOwner string
	Log       zerolog.Logger
}

// Item is an archive in the store, or an abandoned upload, which has no Digest.
type Item struct {
	Digest, Path, Source string
	Size                 int64
	Created, LastUsed    time.Time
	// Public says that other users may be using it.
	Public bool
}

// IsDigest reports whether name is 64 lower-case hex digits.
func IsDigest(name string) bool {
	return len(name) == 64 && strings.Trim(name, "0123456789abcdef") == ""
}

func archiveName(digest string) string {
	return "sparkship-" + digest + ".tar.gz"
}

// archiveDirs returns the two directories that hold a user's archives.
func (r *Repo) archiveDirs(user string) []string {
	folder := path.Join(r.Root, folderName(user))
	return []string{path.Join(folder, formatVersion), path.Join(folder+sharedSuffix, formatVersion)}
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

// ancestors returns the directories above p, from the top down.
func ancestors(p string) []string {
	if p == "/" {
		return nil
	}
	return append(ancestors(path.Dir(p)), path.Dir(p))
}

// markNames returns the marks that a new archive is published with.
func (r *Repo) markNames(size int64, source string) []string {
	names := []string{sizePrefix + strconv.FormatInt(size, 10), usePrefix + r.Leases.Host}
	pieces := slices.Collect(slices.Chunk([]byte(source), sourcePiece))
	if len(pieces) == 0 {
		pieces = append(pieces, nil)
	}
	for i, piece := range pieces[:min(len(pieces), maxSourcePieces)] {
		names = append(names, sourcePrefix+strconv.Itoa(i)+"-"+base64.RawURLEncoding.EncodeToString(piece))
	}
	return names
}

func decodeSource(marks []string) string {
	var source []byte
	for _, mark := range slices.Sorted(slices.Values(marks)) {
		_, piece, _ := strings.Cut(strings.TrimPrefix(path.Base(mark), sourcePrefix), "-")
		source, _ = base64.RawURLEncoding.AppendDecode(source, []byte(piece))
	}
	return strings.ToValidUTF8(string(source), "")
}

// guestMark is where this host records its use of an archive of the root's owner, whose folder it cannot write.
func (r *Repo) guestMark(digest string) string {
	return path.Join(r.Root, guestUsePrefix+digest+"-"+r.Leases.Host)
}
