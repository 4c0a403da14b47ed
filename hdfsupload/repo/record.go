package repo

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"sparkship/internal/digest"
)

// A mark is one host's word that it uses, or is removing, a record.
type mark struct {
	path, host string
	time       time.Time
}

// A record is the directory of an image, of a set of shared layers, or of an archive in format v1. Submits only ever
// add to it, so any number of them can write it at once.
type record struct {
	area   area
	dir    string
	digest digest.Digest
	// copies are the layers in the same area that live as long as the record does.
	copies []copyID
	// sets are records in a shared area, the user's or the root owner's, that hold the rest of an image.
	sets []digest.Digest
	// manifests are the whole ones, oldest first.
	manifests   []copyID
	sourceMarks []string
	uses        []mark
	created     time.Time
	lastUsed    time.Time
	pinned      bool
	// retired is when `gc` stopped offering a set to other users, or zero if it has been used since.
	retired time.Time
	// stranger is a file that sparkship did not make.
	stranger string

	// In format v1 the directory holds the archive itself, and the marks of its removal.
	archive  string
	complete bool
	removals []mark
}

// pinnedHost starts what stands for the host in another user's mark of use that never runs out.
const pinnedHost = "pinned"

func (v view) record(a area, d digest.Digest) record {
	return v.read(record{area: a, dir: a.record(d), digest: d})
}

func (v view) oldRecord(a area, d digest.Digest) record {
	dir := path.Join(a.Dir, d.String())
	archive := path.Join(dir, archivePrefix+d.String()+archiveSuffix)
	a.Shared = !v.Bucket && v.seen[archive].Mode&0o004 != 0 && v.firstClosed(a.folder(), a.Dir, dir) == ""
	return v.read(record{area: a, dir: dir, digest: d, archive: archive})
}

func (v view) read(rec record) record {
	for name, info := range v.children(rec.dir) {
		file := path.Join(rec.dir, name)
		if rec.created.IsZero() || info.ModTime.Before(rec.created) {
			rec.created = info.ModTime
		}
		switch kind, rest, _ := strings.Cut(name, "-"); {
		case isTemp(name), path.Ext(name) == ".crc", file == rec.archive: // Hadoop's local file system makes the .crc.
		case kind+"-" == layersPrefix:
			for c := range strings.SplitSeq(rest, "_") {
				if copyID(c).valid() {
					rec.copies = append(rec.copies, copyID(c))
				}
			}
		case kind+"-" == setPrefix:
			if set, ok := digest.Parse(rest); ok {
				rec.sets = append(rec.sets, set)
			}
		case kind+"-" == manifestPrefix:
			if copyID(rest).valid() && v.whole(file, copyID(rest)) {
				rec.manifests = append(rec.manifests, copyID(rest))
			}
		case kind+"-" == sourcePrefix:
			rec.sourceMarks = append(rec.sourceMarks, file)
		case kind+"-" == usePrefix:
			rec.uses = append(rec.uses, mark{file, rest, info.ModTime})
		case name == pinnedName:
			rec.pinned = true
		case name == retiredName:
			rec.retired = info.ModTime
		case kind+"-" == sizePrefix:
			rec.complete = v.has(rec.archive) && rest == strconv.FormatInt(v.seen[rec.archive].Size, 10)
		case kind+"-" == removalPrefix:
			rec.removals = append(rec.removals, mark{file, rest, info.ModTime})
		default:
			rec.stranger = name
		}
	}
	slices.SortStableFunc(rec.manifests, func(a, b copyID) int {
		return v.seen[rec.manifest(a)].ModTime.Compare(v.seen[rec.manifest(b)].ModTime)
	})
	v.dateUses(&rec)
	return rec
}

func (v view) dateUses(rec *record) {
	if rec.created.IsZero() {
		rec.created = v.seen[rec.dir].ModTime
	}
	for _, use := range rec.uses {
		if use.time.After(rec.retired) {
			rec.retired = time.Time{}
		}
	}
	if rec.area.Shared {
		for name, info := range v.children(v.Root) {
			if host, ok := strings.CutPrefix(name, guestUsePrefix+rec.digest.String()+"-"); ok {
				rec.uses = append(rec.uses, mark{path.Join(v.Root, name), host, info.ModTime})
				rec.pinned = rec.pinned || strings.HasPrefix(host, pinnedHost)
			}
		}
	}
	rec.lastUsed = rec.created
	for _, use := range rec.uses {
		if use.time.After(rec.lastUsed) {
			rec.lastUsed = use.time
		}
	}
}

func (rec record) manifest(c copyID) string { return path.Join(rec.dir, manifestPrefix+string(c)) }

func (rec record) isOld() bool { return rec.archive != "" }
func (rec record) isSet() bool { return !rec.isOld() && rec.area.Shared }

// outdatedUses returns the marks that neither protect the record nor date its last use.
func (rec record) outdatedUses() (paths []string) {
	for _, use := range rec.uses {
		if time.Since(use.time) > Grace && use.time.Before(rec.lastUsed) && !strings.HasPrefix(use.host, pinnedHost) {
			paths = append(paths, use.path)
		}
	}
	return paths
}

// byOthers reports whether anyone but self has made one of marks within the given time.
func byOthers(self string, marks []mark, within time.Duration) bool {
	return slices.ContainsFunc(marks, func(m mark) bool { return m.host != self && time.Since(m.time) < within })
}
