// Package pipspec reads what pip reads: its arguments, requirements files and configuration.
//
// The result names no relative path and includes no other file, so it means the same in any working directory.
package pipspec

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/redact"
)

// Spec is one `pip install`.
type Spec struct {
	Requirements, Constraints []Requirement
	Options                   []Option
	// Expanded holds the variables that files named, which may be credentials.
	Expanded map[string]string
}

// Unexpand puts back the references to the variables that are named like credentials.
func (s *Spec) Unexpand(text string) string {
	for _, name := range slices.Sorted(maps.Keys(s.Expanded)) {
		// A short value could stand for something else in the text, and hide a change to that.
		if value := s.Expanded[name]; redact.IsSecretVariable(name, "") && len(value) >= 6 {
			text = strings.ReplaceAll(text, value, "${"+name+"}")
		}
	}
	return text
}

// NoteExpanded records that a variable's value has gone into the spec.
func (s *Spec) NoteExpanded(name, value string) {
	if s.Expanded == nil {
		s.Expanded = map[string]string{}
	}
	s.Expanded[name] = value
}

// Expand replaces `$NAME` and `${NAME}` in text, as conda and the project tools do. It leaves a variable that is not set.
func (s *Spec) Expand(text string, vars environ.Vars) string {
	return os.Expand(text, func(name string) string {
		s.NoteExpanded(name, vars.Get(name))
		return cmp.Or(vars.Get(name), "${"+name+"}")
	})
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
	for _, option := range InOrder(s.Options) {
		if role := option.Role(); role != Cosmetic && role != Transport {
			key = append(key, option.String())
			if option.Name == "index-url" && option.From != Argument {
				key = append(key, "and no other")
			}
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

// locate makes a path absolute, with no link among its directories. A candidate must satisfy fits.
func (r *Reader) locate(path string, fits func(string) bool, dirs ...string) (string, bool) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(r.Environ.Get("HOME"), rest)
	}
	for i, dir := range dirs {
		// Any but the first is a guess, which must not find what another user has left.
		first, _, _ := strings.Cut(filepath.Clean(path), "/")
		if candidate := disk.Absolute(dir, path); fits(candidate) && (i == 0 || !disk.Planted(filepath.Join(dir, first), "")) {
			return Settled(candidate), true
		}
	}
	return disk.Absolute(dirs[0], path), false
}

// Settled resolves the links in a path. A file keeps its name and its directory, which mean something to installers.
func Settled(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return disk.Resolved(path)
	}
	return filepath.Join(disk.Resolved(filepath.Dir(path)), filepath.Base(path))
}

func installable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.IsDir() || disk.Found(filepath.Join(path, "pyproject.toml"), path) || disk.Found(filepath.Join(path, "setup.py"), path))
}

// origin is where words came from: a line of a file, or the arguments when file is "".
type origin struct {
	file        string
	line        int
	constraints bool
	stage       Stage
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
