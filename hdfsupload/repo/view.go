package repo

import (
	"context"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"sparkship/hdfsupload/fsys"
	"sparkship/internal/digest"
)

// A view is what has been seen of the store. It grows with each look, and never asks about a path twice.
type view struct {
	*Repo
	seen  fsys.Listing
	asked map[string]bool
	// names has each directory's children, sorted.
	names map[string][]string
}

func (r *Repo) newView() view {
	return view{r, fsys.Listing{}, map[string]bool{}, map[string][]string{}}
}

func (v view) look(ctx context.Context, steps ...[]string) error {
	news := make([][]string, len(steps))
	for i, paths := range steps {
		for _, p := range paths {
			if _, seen := v.seen[p]; !seen && !v.asked[p] && !v.asked[fsys.Children(path.Dir(p))] {
				v.asked[p], news[i] = true, append(news[i], p)
			}
		}
	}
	seen, err := v.FS.Look(ctx, news...)
	grown := map[string]bool{}
	for p, info := range seen {
		if _, known := v.seen[p]; !known {
			v.names[path.Dir(p)] = append(v.names[path.Dir(p)], path.Base(p))
			grown[path.Dir(p)] = true
		}
		v.seen[p] = info
		*v.Encrypted = *v.Encrypted || info.Encrypted
	}
	for dir := range grown {
		slices.Sort(v.names[dir])
	}
	return err
}

func (v view) has(p string) bool {
	_, exists := v.seen[p]
	return exists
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

// whole reports whether file is there at the size that its name gives.
func (v view) whole(file string, c copyID) bool {
	return v.has(file) && v.seen[file].Mode.IsRegular() && v.seen[file].Size == c.size()
}

// recordsIn returns the digests that name directories in dir.
func (v view) recordsIn(dir string) (digests []digest.Digest) {
	for name, info := range v.children(dir) {
		if d, ok := digest.Parse(name); ok && info.Mode.IsDir() {
			digests = append(digests, d)
		}
	}
	return digests
}

// barred returns what no submit may rely on in an area: damaged copies, and what a `gc` may be about to remove.
func (v view) barred(a area) map[key]bool {
	keys := map[key]bool{}
	running := map[string]bool{}
	for name, info := range v.children(a.Dir) {
		if k, ok := strings.CutPrefix(name, damagedPrefix); ok {
			keys[key(k)] = true
		}
		if fields := strings.SplitN(name, "-", 4); len(fields) == 4 && fields[0]+"-" == gcPrefix {
			host, run := fields[1], fields[2]
			if _, known := running[host+run]; !known {
				running[host+run] = host != v.Leases.Host || v.Leases.InUse(gcPrefix+run)
			}
			if running[host+run] && time.Since(info.ModTime) < removalLifetime {
				for k := range strings.SplitSeq(fields[3], "_") {
					keys[key(k)] = true
				}
			}
		}
	}
	return keys
}
