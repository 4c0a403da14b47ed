package repo

import (
	"context"
	"iter"
	"path"
	"strconv"
	"strings"
	"time"

	"sparkship/hdfsupload/fsys"
)

// mark is one host's word that it uses, or is removing, an archive.
type mark struct {
	path, host string
	time       time.Time
}

// entry is the directory of one digest.
type entry struct {
	Item
	dir string
	// whole says that the archive is there, at the size with which it was published.
	whole bool
	// stranger is a file that sparkship did not make.
	stranger       string
	sourceMarks    []string
	uses, removals []mark
}

// view is what one Look saw.
type view struct {
	*Repo
	seen  fsys.Listing
	names map[string][]string
}

func (r *Repo) look(ctx context.Context, paths, dirs []string) (view, error) {
	seen, err := r.FS.Look(ctx, paths, dirs)
	return r.viewOf(seen), err
}

func (r *Repo) viewOf(seen fsys.Listing) view {
	v := view{r, seen, map[string][]string{}}
	for p := range seen {
		v.names[path.Dir(p)] = append(v.names[path.Dir(p)], path.Base(p))
	}
	return v
}

func (v view) children(dir string) iter.Seq2[string, fsys.Info] {
	return func(yield func(string, fsys.Info) bool) {
		for _, name := range v.names[dir] {
			if !yield(name, v.seen[path.Join(dir, name)]) {
				return
			}
		}
	}
}

// entry reads dir, which need not be named after the digest yet.
func (v view) entry(dir, digest string) entry {
	e := entry{Item: Item{Digest: digest, Path: path.Join(dir, archiveName(digest))}, dir: dir}
	archive, present := v.seen[e.Path]
	e.Size, e.Created, e.LastUsed = archive.Size, archive.ModTime, archive.ModTime
	e.Public = present && !v.Bucket && archive.Mode&0o004 != 0 && v.open(dir, path.Dir(dir), path.Dir(path.Dir(dir)))
	for name, info := range v.children(dir) {
		file := path.Join(dir, name)
		switch kind, rest, _ := strings.Cut(name, "-"); kind + "-" {
		case sizePrefix:
			e.whole = present && archive.Mode.IsRegular() && rest == strconv.FormatInt(archive.Size, 10)
		case sourcePrefix:
			e.sourceMarks = append(e.sourceMarks, file)
		case usePrefix:
			e.uses = append(e.uses, mark{file, rest, info.ModTime})
		case removalPrefix:
			e.removals = append(e.removals, mark{file, rest, info.ModTime})
		default:
			// Hadoop's local file system keeps a checksum beside each file.
			if file != e.Path && !isTemp(name) && path.Ext(name) != ".crc" {
				e.stranger = name
			}
		}
	}
	if e.Public {
		for name, info := range v.children(v.Root) {
			if host, ok := strings.CutPrefix(name, guestUsePrefix+digest+"-"); ok {
				e.uses = append(e.uses, mark{path.Join(v.Root, name), host, info.ModTime})
			}
		}
	}
	for _, use := range e.uses {
		if use.time.After(e.LastUsed) {
			e.LastUsed = use.time
		}
	}
	e.Source = decodeSource(e.sourceMarks)
	return e
}

// byOthers reports whether another host has made one of marks within the given time.
func (r *Repo) byOthers(marks []mark, within time.Duration) bool {
	for _, m := range marks {
		if m.host != r.Leases.Host && time.Since(m.time) < within {
			return true
		}
	}
	return false
}

// isTemp recognises tmp-HOST-RANDOM.
func isTemp(name string) bool {
	const randomLength = 26
	fields := strings.Split(name, "-")
	return len(fields) == 3 && fields[0]+"-" == fsys.TempPrefix && len(fields[2]) >= randomLength &&
		strings.Trim(fields[2], "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}
