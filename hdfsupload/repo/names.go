package repo

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"sparkship/hdfsupload/fsys"
	"sparkship/internal/digest"
)

// What is known about a record is in the names of the files in its directory, so one listing tells all. Except for
// the manifest they are empty, and are called marks.
const (
	manifestPrefix = "manifest-"
	layersPrefix   = "layers-"
	setPrefix      = "set-"
	sourcePrefix   = "from-"
	usePrefix      = "used-"
	pinnedName     = "pinned"
	retiredName    = "retired"

	// These two lie in an area. They sort before layersDir, so a listing that comes in pages shows them first.
	damagedPrefix = "damaged-"
	gcPrefix      = "gc-"
	// guestUsePrefix lies in the root, where users other than an area's owner can write.
	guestUsePrefix = ".used-"

	// These two belong to format v1.
	sizePrefix    = "size-"
	removalPrefix = "removing-"

	archivePrefix = "sparkship-"
	archiveSuffix = ".tar.gz"
)

// HDFS takes names of up to 255 bytes.
const (
	sourcePiece     = 180
	maxSourcePieces = 6
	copiesPerMark   = 7
	keysPerMark     = 13
)

const (
	digestStart = 8
	keyLength   = digestStart + len("-RANDOM")
)

// A copyID names one upload of some content: START-RANDOM-CRC-SIZE, where START is that of the content's digest.
// No two uploads get the same, so a published file is never overwritten, and its name tells whether it is whole.
type copyID string

func newCopyID(d digest.Digest, sum uint32, size int64) copyID {
	return copyID(fmt.Sprintf("%.*s-%.6s-%s-%s", digestStart, d, strings.ToLower(rand.Text()),
		strconv.FormatUint(uint64(sum), 36), strconv.FormatInt(size, 36)))
}

func (c copyID) valid() bool {
	return len(c) > keyLength && strings.Count(string(c), "-") == 3 && c.size() >= 0 &&
		strings.Trim(string(c), "-0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

// mayHold is nearly always right. Where it is wrong, the file that it suggests does not exist.
func (c copyID) mayHold(d digest.Digest) bool {
	return string(c[:digestStart]) == d.String()[:digestStart]
}

func (c copyID) size() int64 { return c.number(3) }
func (c copyID) sum() uint32 { return uint32(c.number(2)) }

func (c copyID) number(field int) int64 {
	n, err := strconv.ParseInt(strings.Split(string(c), "-")[field], 36, 64)
	if err != nil {
		return -1
	}
	return n
}

// A key stands for a copy or a record in the marks of damage and of removal.
type key string

func (c copyID) key() key           { return key(c[:keyLength]) }
func recordKey(d digest.Digest) key { return key(d.String()[:keyLength]) }

// layerName is sparkship-DIGEST-RANDOM-CRC-SIZE.tar.gz.
func layerName(d digest.Digest, c copyID) string {
	return archivePrefix + d.String() + string(c[digestStart:]) + archiveSuffix
}

func parseLayerName(name string) (digest.Digest, copyID, bool) {
	hex, rest, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(name, archivePrefix), archiveSuffix), "-")
	d, ok := digest.Parse(hex)
	c := copyID(d.String()[:digestStart] + "-" + rest)
	return d, c, ok && c.valid() && name == layerName(d, c)
}

// listMarks packs items into as few names as it can: each costs the NameNode memory, and several calls to make.
func listMarks[T ~string](start string, items []T, perMark int) (marks []string) {
	for some := range slices.Chunk(items, perMark) {
		mark := start + string(some[0])
		for _, item := range some[1:] {
			mark += "_" + string(item)
		}
		marks = append(marks, mark)
	}
	return marks
}

func sourceMarks(dir, source string) (marks []string) {
	pieces := slices.Collect(slices.Chunk([]byte(source), sourcePiece))
	if len(pieces) == 0 {
		pieces = append(pieces, nil)
	}
	for i, piece := range pieces[:min(len(pieces), maxSourcePieces)] {
		marks = append(marks, path.Join(dir, sourcePrefix+strconv.Itoa(i)+"-"+base64.RawURLEncoding.EncodeToString(piece)))
	}
	return marks
}

func decodeSource(marks []string) string {
	var source []byte
	previous := ""
	for _, mark := range slices.Sorted(slices.Values(marks)) {
		// Two hosts that publish at once may each have left their own description.
		if number, piece, _ := strings.Cut(strings.TrimPrefix(path.Base(mark), sourcePrefix), "-"); number != previous {
			source, _ = base64.RawURLEncoding.AppendDecode(source, []byte(piece))
			previous = number
		}
	}
	return strings.ToValidUTF8(string(source), "")
}

// useMark is where a user of a record says so: in it, or in the root if the record is another user's.
func (r *Repo) useMark(a area, d digest.Digest, host string) string {
	if a.Owner != r.User {
		return path.Join(r.Root, guestUsePrefix+d.String()+"-"+host)
	}
	return path.Join(a.record(d), usePrefix+host)
}

func (r *Repo) newTempName() string { return fsys.TempPrefix + r.Leases.Host + "-" + rand.Text() }

// isTemp recognises tmp-HOST-RANDOM, and what FsShell has not finished.
func isTemp(name string) bool {
	const randomLength = 26
	fields := strings.Split(name, "-")
	return strings.HasSuffix(name, fsys.CopyingSuffix) || len(fields) == 3 && fields[0]+"-" == fsys.TempPrefix &&
		len(fields[2]) >= randomLength && strings.Trim(fields[2], "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}
