package build

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/pipspec"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// splitExtras reads `PATH[ml,aws]`. A path that exists is taken as it is.
func splitExtras(given string) (path string, extras []string) {
	at := strings.LastIndex(given, "[")
	if at < 0 || !strings.HasSuffix(given, "]") || strings.Contains(given[at:], "/") || disk.Exists(given) {
		return given, nil
	}
	extras = strings.FieldsFunc(given[at+1:len(given)-1], func(r rune) bool { return r == ',' || r == ' ' })
	return filepath.Clean(given[:at]), slices.Compact(slices.Sorted(slices.Values(extras)))
}

// bracketed spells extras as a requirement has them.
func bracketed(extras []string) string {
	if len(extras) == 0 {
		return ""
	}
	return "[" + strings.Join(extras, ",") + "]"
}

// extrasAmong returns the requested extras as file spells them. It fails for one that file does not offer, which most
// installers would pass over. noun is what the file's tool calls an extra.
func (b builder) extrasAmong(offered []string, noun, file string) (chosen []string, err error) {
	for _, extra := range b.extras {
		i := slices.IndexFunc(offered, func(name string) bool { return pipspec.Normalize(name) == pipspec.Normalize(extra) })
		if i < 0 {
			names := strings.Join(slices.Compact(slices.Sorted(slices.Values(offered))), ", ")
			return nil, hint.Errorf("leave it out, or take one that it has: "+cmp.Or(names, "none"), "`%s` has no %s `%s`", file, noun, extra)
		}
		chosen = append(chosen, offered[i])
	}
	return chosen, nil
}

// eachAs gives every value as one use of an option.
func eachAs(option string, values []string) (args []string) {
	for _, value := range values {
		args = append(args, option+"="+value)
	}
	return args
}
