package envpack

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
)

// JobVariable returns one shell-safe variable that the archive's start-up hook reads, applies and removes. The value is
// empty if the hook need be told nothing.
//
// setenv holds values that YARN's launch script would take for shell syntax; they are set exactly.
// PYTHONPATH leaks to containers. The hook drops its shipped entries from sys.path and PYTHONPATH so that they
// cannot shadow the shipped copy.
func (im *Image) JobVariable(setenv map[string]string) (name, value string) {
	// NUL cannot be part of a variable or a path, and this form needs no import at start-up.
	var records []string
	for _, key := range slices.Sorted(maps.Keys(setenv)) {
		records = append(records, "E"+key+"="+setenv[key])
	}
	for _, path := range im.layout.ShippedPaths {
		records = append(records, "P"+path)
	}
	for _, dir := range im.layout.ScriptFirst {
		records = append(records, "F"+dir)
	}
	for _, dir := range im.layout.ScriptLast {
		records = append(records, "L"+dir)
	}
	name = "SPARKSHIP_JOB"
	if len(setenv) > 0 {
		name += "_SECRET" // Spark hides a value from its UI and event log by its name, and one of these may be a password
	}
	return name, base64.StdEncoding.EncodeToString([]byte(strings.Join(records, "\x00")))
}
