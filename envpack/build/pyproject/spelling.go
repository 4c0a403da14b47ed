package pyproject

import (
	"maps"
	"slices"
	"strings"

	"sparkship/internal/hint"
)

// CheckSpelling refuses a key that is one of names but for its capitals, or a `_` for a `-`. An installer would pass
// over it, and build without what it says.
func (t Table) CheckSpelling(file string, names ...string) error {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		if name := strings.ReplaceAll(strings.ToLower(key), "_", "-"); name != key && slices.Contains(names, name) {
			return hint.Errorf("write `"+name+"`", "unknown key `%s` in `%s`", key, file)
		}
	}
	return nil
}
