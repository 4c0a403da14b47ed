package native

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/elffile"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/statcache"
)

// Anchor leads to the conda environment in every Python process on a node: the start-up hook opens it under this
// number. No other absolute path is the same in all containers, lasts through a chdir, and is out of other users' reach.
const Anchor = "/proc/self/fd/1000"

// MovePrefix makes conda's libraries look for their data and plug-ins under Anchor. They have this host's prefix compiled in.
func (l *Linker) MovePrefix(ctx context.Context, prefix string) error {
	libraries := slices.DeleteFunc(slices.Collect(l.env.All()), func(e *tree.Entry) bool {
		return e.Source.Class != statcache.ELF || strings.HasPrefix(path.Base(e.Name), "libpython") // Python finds its own way.
	})
	return statcache.Each(ctx, l.env.Workers, libraries, func(ctx context.Context, e *tree.Entry) error {
		if o, err := describe(ctx, l.env.Cache, e); err != nil || o.Program {
			return err
		}
		key := "prefix " + prefix
		holds, err := l.env.Cache.Note(ctx, &e.Source, key, func(source *io.SectionReader) (string, error) {
			if _, differs := elffile.MovePrefix(source, prefix, Anchor); differs {
				return "yes", nil
			}
			return "", nil
		})
		if holds != "" {
			e.Edit = e.Edit.After(key, func(source *io.SectionReader) *io.SectionReader {
				moved, _ := elffile.MovePrefix(source, prefix, Anchor)
				return moved
			})
		}
		return err
	})
}
