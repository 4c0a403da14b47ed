// Package imports reads from Python source what it imports, where it tells Python to look, and which files it names.
// It never runs a job's code.
package imports

import (
	"regexp"
	"strings"
	"sync"
)

const identifier = `[\pL\pN_]+`

// A match in a string only ships one module more.
var (
	importStatement = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\bfrom\s+(` + identifier + `|\.)\S*\s*import\b|\bimport\s+([\pL\pN_., \t]+)`)
	})
	// The first word of the module's name or, if that is relative, of its package's.
	importCall = sync.OnceValue(func() *regexp.Regexp {
		const argument = `\s*(?:\w+\s*=\s*)?f?['"]`
		return regexp.MustCompile(`(?:import_module|__import__)\((?:` + argument + `\.[^,)]*,)?` + argument + `(` + identifier + `)`)
	})
)

// Modules returns the top-level modules that source names in its imports. Reading it here spares a Python start.
func Modules(source string) (modules []string) {
	text := strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(source)
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "import") || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for _, match := range importStatement().FindAllStringSubmatch(line, -1) {
			for item := range strings.SplitSeq(match[1]+match[2], ",") {
				if module, _, _ := strings.Cut(strings.Join(strings.Fields(item), "."), "."); module != "" {
					modules = append(modules, module)
				}
			}
		}
	}
	if strings.Contains(text, "import_module(") || strings.Contains(text, "__import__(") { // The search is slow.
		for _, match := range importCall().FindAllStringSubmatch(text, -1) {
			modules = append(modules, match[1])
		}
	}
	return modules
}
