package imports

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	stringLiteral = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[^"'\n]*"|'[^"'\n]*'`) })
	placeholder   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[^{}]*\}|%[sd]`) })
)

// FileNames returns the parts of the paths that a module may build on its own `__file__`. What is filled in at run time
// becomes `*`, and such a pattern counts only if it has an extension.
func FileNames(source string) (names []string) {
	if !strings.Contains(source, "__file__") {
		return nil
	}
	for line := range strings.Lines(source) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for _, literal := range stringLiteral().FindAllString(line, -1) {
			for name := range strings.SplitSeq(placeholder().ReplaceAllString(literal[1:len(literal)-1], "*"), "/") {
				extension := path.Ext(name)
				if name != "" && (!strings.Contains(name, "*") || len(extension) > 1 && !strings.Contains(extension, "*")) {
					names = append(names, name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
