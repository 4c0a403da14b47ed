// Package pipspec reads what pip reads: its arguments, requirements files and configuration.
//
// The result names no relative path and includes no other file, so it means the same in any working directory.
package pipspec

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/internal/disk"
	"sparkship/internal/environ"
)

// Spec is one `pip install`.
type Spec struct {
	Requirements, Constraints []Requirement
	Options                   []Option
	// Expanded holds the values of the variables that files named, which may be credentials.
	Expanded []string
}

// Key is all of the spec that decides what gets installed.
func (s *Spec) Key() []string {
	var key []string
	for _, requirement := range s.Requirements {
		key = append(key, requirement.String())
	}
	for _, constraint := range s.Constraints {
		key = append(key, "-c "+constraint.String())
	}
	for _, option := range s.Options {
		if role := option.Role(); role != Cosmetic && role != Transport {
			key = append(key, option.String())
		}
	}
	return key
}

// Has reports whether an option is given.
func (s *Spec) Has(name string) bool {
	return slices.ContainsFunc(s.Options, func(option Option) bool { return option.Name == name })
}

// Reader gathers a Spec.
type Reader struct {
	Spec
	Environ environ.Vars
	// Dirs are tried in order for a relative path. The first is also where a missing one is reported.
	Dirs []string
	// Files lists the files that have been read.
	Files []string

	including []string
}

// locate makes a path absolute. A candidate must satisfy fits.
func (r *Reader) locate(path string, fits func(string) bool, dirs ...string) (string, bool) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(r.Environ.Get("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path), fits(path)
	}
	for _, dir := range dirs {
		if candidate := filepath.Join(dir, path); fits(candidate) {
			return candidate, true
		}
	}
	return filepath.Join(dirs[0], path), false
}

func installable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.IsDir() || disk.Exists(filepath.Join(path, "pyproject.toml")) || disk.Exists(filepath.Join(path, "setup.py")))
}

// origin is where words came from: a line of a file, or the arguments when file is "".
type origin struct {
	file        string
	line        int
	constraints bool
	// embedded: the lines are a list in another kind of file, so their numbers mean nothing.
	embedded bool
}

func (o origin) String() string {
	if o.file == "" {
		return "the arguments for pip"
	}
	if o.embedded {
		return "`" + o.file + "`"
	}
	return fmt.Sprintf("line %d of `%s`", o.line, o.file)
}

// beside puts the directory of the origin's file before dirs.
func (o origin) beside(dirs []string) []string {
	if o.file == "" {
		return dirs
	}
	return append([]string{filepath.Dir(o.file)}, dirs...)
}
