package envpack

import (
	"strings"

	"sparkship/envpack/assembly"
	"sparkship/envpack/internal/tree"
)

// Archive returns the environment or the code as it is before the cut, or nil. The code has its own names.
func (im *Image) Archive(kind Kind) *Archive {
	if kind == Environment {
		return im.newArchive(kind, im.env)
	}
	if im.code == nil {
		return nil
	}
	var entries []*tree.Entry
	for _, e := range im.code[1:] {
		own := *e
		own.Name = strings.TrimPrefix(e.Name, assembly.CodeDir+"/")
		entries = append(entries, &own)
	}
	return im.newArchive(kind, entries)
}
