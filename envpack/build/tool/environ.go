// Package tool runs the user's installers: away from the terminal, with credentials kept out of their output.
package tool

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/internal/environ"
)

// Environ is a list of KEY=VALUE strings. Its methods return changed copies.
type Environ []string

// Get returns the value of name, or "".
func (e Environ) Get(name string) string { return environ.Get(e, name) }

// With sets name.
func (e Environ) With(name, value string) Environ { return append(e.Without(name), name+"="+value) }

// WithDefault sets name unless it has a value.
func (e Environ) WithDefault(name, value string) Environ {
	if e.Get(name) != "" {
		return e
	}
	return e.With(name, value)
}

// Without removes the variables that match any of the globs.
func (e Environ) Without(globs ...string) Environ {
	return slices.DeleteFunc(append(Environ{}, e...), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.ContainsFunc(globs, func(glob string) bool {
			matched, _ := filepath.Match(glob, name)
			return matched
		})
	})
}

// Path returns the directories of PATH, less the relative ones.
func (e Environ) Path() []string {
	return slices.DeleteFunc(filepath.SplitList(e.Get("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// Find returns the absolute path of a program that is given as a path or as a name on PATH.
func (e Environ) Find(program string) (string, bool) {
	if strings.Contains(program, "/") {
		path, err := filepath.Abs(program)
		return path, err == nil && IsProgram(path)
	}
	for _, dir := range e.Path() {
		if path := filepath.Join(dir, program); IsProgram(path) {
			return path, true
		}
	}
	return "", false
}

// IsProgram reports whether path is a file that can be run.
func IsProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// Glob returns the paths under dir that match pattern. Unlike filepath.Glob, it reads nothing in dir as a pattern.
func Glob(dir, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range paths {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}
