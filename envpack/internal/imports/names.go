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

// FileNames returns the words in a module's strings that may be parts of paths. What is filled in at run time becomes
// `*`, as does what goes before a lone extension. Such a pattern counts only if it has an extension.
func FileNames(source string) (names []string) {
	for line := range strings.Lines(source) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for _, literal := range stringLiteral().FindAllString(line, -1) {
			for name := range strings.SplitSeq(placeholder().ReplaceAllString(literal[1:len(literal)-1], "*"), "/") {
				switch extension := path.Ext(name); {
				case len(extension) > 1 && name == extension:
					names = append(names, name, "*"+name)
				case len(extension) > 1 && !strings.Contains(extension, "*") || name != "" && !strings.ContainsAny(name, "* "):
					names = append(names, name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
