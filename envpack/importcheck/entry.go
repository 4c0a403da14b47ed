package importcheck

import (
	"context"
	_ "embed"
	"os"
	"regexp"
	"slices"
	"strings"

	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/source"
	"sparkship/internal/proc"
)

//go:embed console_script.py
var consoleScriptProgram string

// An entry is where a program with no script starts. It is empty if that cannot be told.
type entry struct {
	// module is imported. Then function is called, or if there is none, module runs as `__main__`.
	module, function string
}

// findEntry reads Main as the job will: a function, else a console script, else a module.
func (p *program) findEntry(ctx context.Context, python probe.Interpreter) (entry, error) {
	if module, function, ok := strings.Cut(p.Main, ":"); ok {
		return entry{module, function}, nil
	}
	words := []string{"-B", "-c", consoleScriptProgram, p.Main}
	for _, dir := range p.ownPlaces() {
		words = append(words, dir.path)
	}
	output, err := proc.Output(ctx, probe.Environ(p.Host.Environ), python.Executable, words...)
	if err != nil {
		return entry{}, err
	}
	_, target, _ := strings.Cut(string(output), "\x00")
	if module, function, ok := strings.Cut(target, ":"); ok {
		return entry{module, function}, nil
	} else if target != "" {
		return entry{}, nil
	}
	if m := p.find(p.Main); m != nil && len(m.places) > 0 {
		return entry{module: p.Main + ".__main__"}, nil
	}
	return entry{module: p.Main}, nil
}

// facts describes a script that would do the same.
func (e entry) facts() (facts source.Facts) {
	if e.module != "" {
		facts.Imports = []source.Import{{Module: e.module, Sure: true}}
	}
	return facts
}

// lacksFunction reports whether the entry is in an own module, and no own file could give that the function.
func (p *program) lacksFunction() bool {
	name, _, _ := strings.Cut(p.entry.function, ".")
	m := p.find(p.entry.module)
	if name == "" || strings.HasPrefix(name, "__") || m == nil || m.origin != own || m.rival || m.file == "" || p.facts[m.file].SyntaxError != nil {
		return false
	}
	defines := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(name) + `(\W|$)|import[\s\\]*\*|__getattr__|__dict__|\b(globals|locals|vars|setattr)\b`)
	return !slices.ContainsFunc(p.files(), func(file string) bool {
		text, err := os.ReadFile(file)
		return err != nil || defines.Match(text)
	})
}
