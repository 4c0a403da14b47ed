package envpack

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
)

// JobVariable returns one shell-safe variable that the archive's start-up hook reads, applies and removes.
//
// setenv holds values that YARN's launch script would take for shell syntax; they are set exactly.
// shippedPaths are PYTHONPATH entries of this host, which Spark leaks to containers. The hook drops them
// from sys.path and PYTHONPATH so that they cannot shadow the shipped copy.
func JobVariable(setenv map[string]string, shippedPaths []string) (name, value string) {
	// NUL cannot be part of a variable or a path, and this form needs no import at start-up.
	var records []string
	for _, key := range slices.Sorted(maps.Keys(setenv)) {
		records = append(records, "E"+key+"="+setenv[key])
	}
	for _, path := range shippedPaths {
		records = append(records, "P"+path)
	}
	name = "SPARKSHIP_JOB"
	if len(setenv) > 0 {
		name += "_SECRET" // Spark hides a value from its UI and event log by its name, and one of these may be a password
	}
	return name, base64.StdEncoding.EncodeToString([]byte(strings.Join(records, "\x00")))
}
