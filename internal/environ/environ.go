// Package environ treats a process environment as a value.
package environ

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/internal/disk"
)

// Vars is a list of NAME=VALUE items, in which the last of a name counts. Its methods return changed copies.
type Vars []string

// Lookup returns a variable's value and whether it is set.
func (v Vars) Lookup(name string) (string, bool) {
	for _, item := range slices.Backward(v) {
		if key, value, _ := strings.Cut(item, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func (v Vars) Get(name string) string {
	value, _ := v.Lookup(name)
	return value
}

// With sets a variable.
func (v Vars) With(name, value string) Vars { return append(v.Without(name), name+"="+value) }

// WithAll sets several variables.
func (v Vars) WithAll(values map[string]string) Vars {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		v = v.With(name, values[name])
	}
	return v
}

// WithDefault sets a variable unless it has a value.
func (v Vars) WithDefault(name, value string) Vars {
	if v.Get(name) != "" {
		return v
	}
	return v.With(name, value)
}

// Without removes the variables whose names match any of the globs. The result is never nil, which os/exec would
// take for "inherit everything".
func (v Vars) Without(globs ...string) Vars {
	return slices.DeleteFunc(append(Vars{}, v...), func(item string) bool {
		name, _, _ := strings.Cut(item, "=")
		return slices.ContainsFunc(globs, func(glob string) bool {
			matched, _ := filepath.Match(glob, name)
			return matched
		})
	})
}

// Only keeps the variables among names that have a value, in the order of names.
func (v Vars) Only(names ...string) Vars {
	kept := Vars{}
	for _, name := range names {
		if value := v.Get(name); value != "" {
			kept = append(kept, name+"="+value)
		}
	}
	return kept
}

// OnPath returns every program of this name that a shell would find, in order. A name with a slash is itself.
func (v Vars) OnPath(name string) []string {
	dirs := filepath.SplitList(v.Get("PATH"))
	if strings.Contains(name, "/") {
		dirs = []string{""}
	}
	var programs []string
	for _, dir := range dirs {
		if path, err := filepath.Abs(filepath.Join(dir, name)); err == nil && disk.IsProgram(path) {
			programs = append(programs, path)
		}
	}
	return programs
}

// Path returns the directories of PATH, less the relative ones.
func (v Vars) Path() []string {
	return slices.DeleteFunc(filepath.SplitList(v.Get("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// Program finds a helper that we run on our own account: on Path, or else in dirs. An absolute name is itself.
func (v Vars) Program(name string, dirs ...string) (string, bool) {
	if strings.Contains(name, "/") {
		return filepath.Clean(name), filepath.IsAbs(name) && disk.IsProgram(name)
	}
	for _, dir := range append(v.Path(), dirs...) {
		if path := filepath.Join(dir, name); filepath.IsAbs(path) && disk.IsProgram(path) {
			return path, true
		}
	}
	return "", false
}
