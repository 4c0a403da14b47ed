package layout

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"sparkship/envpack/fault"
	"sparkship/envpack/internal/tree"
)

// The code archive is uploaded again after every edit, so more than this is data that has strayed into it.
const maxCode = 256 << 20

// checkCodeSize runs before anything in the code archive is read.
func checkCodeSize(code *tree.Tree) error {
	const shown, largeFile = 5, 16 << 20
	var total int64
	sizes := map[string]int64{} // of large files, and of each directory's other files
	for e := range code.All() {
		if size := e.Source.Stat.Size; e.Kind == tree.File && size >= largeFile {
			total, sizes[e.Source.Path] = total+size, size
		} else if e.Kind == tree.File {
			total += size
			sizes[path.Dir(e.Source.Path)] += size
		}
	}
	if total <= maxCode {
		return nil
	}
	largest := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
	named := mapped(largest[:min(shown, len(largest))], func(path string) string {
		return fmt.Sprintf("`%s` (%s)", path, humanize.IBytes(uint64(sizes[path])))
	})
	return fault.New(fault.TooMuchCode, "your own code comes to %s, over the limit of 256 MiB; the largest paths are %s", humanize.IBytes(uint64(total)), strings.Join(named, ", "))
}
