// Package gitignore tells which files a project's .gitignore files cover, without starting git.
package gitignore

import (
	"os"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Rules reads each directory's file once. The zero value is ready.
type Rules struct{ byDir map[string][]rule }

type rule struct {
	dir, glob        string
	negated, dirOnly bool
}

// Ignore reports whether git would ignore an absolute path, or a directory above it within the repository.
func (r *Rules) Ignore(file string, isDir bool) bool {
	parent := path.Dir(file)
	if file == parent || isDir && isRepository(file) {
		return false
	}
	ignored := false
	for _, rule := range r.in(parent) {
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.glob, strings.TrimPrefix(file[len(rule.dir):], "/")) {
			ignored = !rule.negated
		}
	}
	return ignored || r.Ignore(parent, true)
}

// in returns the rules that apply in a directory, weakest first.
func (r *Rules) in(dir string) []rule {
	rules, known := r.byDir[dir]
	if known {
		return rules
	}
	if dir != "/" && !isRepository(dir) {
		rules = append(rules, r.in(path.Dir(dir))...)
	}
	text, _ := os.ReadFile(path.Join(dir, ".gitignore"))
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if line = strings.TrimRight(line, " \r\n"); line != "" && line[0] != '#' {
			rules = append(rules, parse(dir, line))
		}
	}
	if r.byDir == nil {
		r.byDir = map[string][]rule{}
	}
	r.byDir[dir] = rules
	return rules
}

func parse(dir, line string) rule {
	r := rule{dir: dir}
	line, r.negated = strings.CutPrefix(line, "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	if strings.HasSuffix(line, "/**") {
		line += "/*" // Git means what is inside; doublestar would take the directory too.
	}
	r.glob = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
	return r
}

func isRepository(dir string) bool {
	_, err := os.Lstat(path.Join(dir, ".git"))
	return err == nil
}
