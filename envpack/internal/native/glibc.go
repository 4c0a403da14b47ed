package native

import (
	"fmt"
	"slices"
	"strings"

	"sparkship/envpack/fault"
	"sparkship/envpack/internal/elffile"
	"sparkship/internal/hint"
)

type need struct{ source, glibc string }

// Glibc returns the oldest glibc that all the linked files run on.
func (l *Linker) Glibc() string {
	newest := ""
	for _, n := range l.needs {
		if n.glibc != newest && elffile.CompareVersions(n.glibc, newest) > 0 {
			newest = n.glibc
		}
	}
	return newest
}

// RequireGlibc refuses files that need a newer glibc than the nodes have.
func (l *Linker) RequireGlibc(node string) error {
	const shown = 8
	if !elffile.IsVersion(node) {
		return hint.Errorf("give the version that `ldd --version` prints on a node, such as `2.28`", "`%s` is not a version of glibc", node)
	}
	over := slices.DeleteFunc(slices.Clone(l.needs), func(n need) bool { return elffile.CompareVersions(n.glibc, node) <= 0 })
	if len(over) == 0 {
		return nil
	}
	slices.SortStableFunc(over, func(a, b need) int { return elffile.CompareVersions(b.glibc, a.glibc) })
	var files []string
	for _, n := range over[:min(shown, len(over))] {
		files = append(files, fmt.Sprintf("`%s` (%s)", n.source, n.glibc))
	}
	if len(over) > shown {
		files = append(files, fmt.Sprintf("and %d more", len(over)-shown))
	}
	return fault.New(fault.GlibcTooNew, "the environment needs glibc %s and the nodes have %s: %s", over[0].glibc, node, strings.Join(files, ", "))
}
