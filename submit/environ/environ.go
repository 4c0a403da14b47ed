// Package environ treats a process environment as a value.
package environ

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Vars is a list of NAME=VALUE items.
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

// Without returns a copy that lacks a variable.
func (v Vars) Without(name string) Vars {
	return slices.DeleteFunc(slices.Clone(v), func(item string) bool { return strings.HasPrefix(item, name+"=") })
}

// With returns a copy in which a variable is set.
func (v Vars) With(name, value string) Vars {
	return append(v.Without(name), name+"="+value)
}

// OnPath returns every program of this name on PATH, in order. A name with a slash is itself.
func (v Vars) OnPath(name string) []string {
	dirs := filepath.SplitList(v.Get("PATH"))
	if strings.Contains(name, "/") {
		dirs = []string{""}
	}
	var programs []string
	for _, dir := range dirs {
		if path, err := filepath.Abs(filepath.Join(dir, name)); err == nil && IsProgram(path) {
			programs = append(programs, path)
		}
	}
	return programs
}

// IsProgram reports whether path is a file that we may execute.
func IsProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil
}
