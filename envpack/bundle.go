package envpack

import (
	"path"
	"slices"

	"sparkship/envpack/internal/layout"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/tree"
)

// Bundle is all that an interpreter can import, as archives.
type Bundle struct {
	// Code holds editable installs and the user's own modules. It is nil when there are none.
	Env, Code *Snapshot
	// Glibc is the oldest version that the archives run on, and Arch their CPU, as `uname -m` names it.
	PythonVersion, Glibc, Arch string
	// ShippedPaths are the PYTHONPATH entries that travel.
	ShippedPaths []string
	// Notices name what was left out and might be missed.
	Notices []string

	source  Env
	options Options
	python  probe.Interpreter
	layout  *layout.Layout
}

// mergedCode is where the start-up hook looks for code first.
const mergedCode = layout.OwnDir + "/code"

// Merged is one self-contained archive, code included.
func (b *Bundle) Merged() *Snapshot {
	if b.Code == nil {
		return b.Env
	}
	return b.newSnapshot(b.allEntries(), (*Bundle).Merged)
}

func (b *Bundle) allEntries() []*tree.Entry {
	if b.Code == nil {
		return b.Env.entries
	}
	entries := append(slices.Clone(b.Env.entries), &tree.Entry{Name: mergedCode, Kind: tree.Dir})
	for _, e := range b.Code.entries {
		moved := *e
		moved.Name = path.Join(mergedCode, e.Name)
		entries = append(entries, &moved)
	}
	tree.Sort(entries)
	return entries
}
