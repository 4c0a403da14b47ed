package python

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sparkship/envpack/build/tool"
	"sparkship/envpack/fault"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/hint"
	"sparkship/internal/lazy"
)

//go:embed probe.py
var probeScript string

// Interpreter is what a Python says of itself.
type Interpreter struct {
	Version Version
	// Base is the real program, outside any venv.
	Base string
	// SitePackages is where it installs. Sites are all the places in which it finds packages, less the user's own.
	SitePackages string
	Sites        []string
	// Pip is the directory of the pip package that it can import, or "".
	Pip string
}

// Need is a range of versions, and who asks for it.
type Need struct{ Specifier, From string }

// Finder looks for interpreters. Dir matters to version managers' shims.
type Finder struct {
	Runner  *tool.Runner
	Environ environ.Vars
	Dir     string
}

// Probe asks an interpreter about itself.
func (f Finder) Probe(ctx context.Context, program string) (Interpreter, error) {
	var found Interpreter
	answer, err := f.Runner.Ask(ctx, tool.Command{Args: []string{program, "-I", "-B", "-c", probeScript}, Dir: f.Dir, Environ: f.Environ})
	if err == nil {
		err = json.Unmarshal(answer, &found)
	}
	if err != nil {
		return found, fmt.Errorf("`%s` does not run as Python 3.6 or newer: %w", program, err)
	}
	return found, nil
}

var versionRequest = lazy.Regexp(`^(?i:c?python)?[-@ ]?([<>=!~^\d][<>=!~^\d.,* ]*)$`)

// AsSpecifier returns the range of versions that a request such as `3.11` or `python3.11` means.
func AsSpecifier(request string) (string, bool) {
	if parts := versionRequest().FindStringSubmatch(request); parts != nil {
		return parts[1], true
	}
	return "", false
}

// Find returns the first interpreter that meets all needs. If wish.Specifier is set, it is a version,
// a path, a program on PATH or one of pyenv's names.
func (f Finder) Find(ctx context.Context, wish Need, needs ...Need) (Interpreter, error) {
	candidates, named := f.candidates(), false
	if specifier, ok := AsSpecifier(wish.Specifier); ok {
		needs = append([]Need{{specifier, wish.From}}, needs...)
		if program, ok := f.Environ.Program(wish.Specifier); ok {
			candidates = slices.Insert(candidates, 0, program)
		}
	} else if wish.Specifier != "" && wish.Specifier != "system" {
		program, ok := f.named(wish.Specifier)
		if !ok {
			return Interpreter{}, fault.New(fault.NotAPython, "%s names `%s`, which is not a Python interpreter on this host", wish.From, wish.Specifier)
		}
		candidates, named = []string{program}, true
	}
	needs = slices.DeleteFunc(needs, func(need Need) bool { return need.Specifier == "" })

	var seen []string
	for _, program := range candidates {
		found, err := f.Probe(ctx, program)
		if ctx.Err() != nil || err != nil && named {
			return Interpreter{}, cmp.Or(ctx.Err(), err)
		}
		if err != nil {
			continue
		}
		if fits, err := found.Version.meets(needs); fits || err != nil {
			return found, err
		}
		if !slices.Contains(seen, found.Version.String()) {
			seen = append(seen, found.Version.String())
		}
	}
	return Interpreter{}, unmet(needs, seen...)
}

// meets reports whether the version satisfies every need.
func (v Version) meets(needs []Need) (bool, error) {
	for _, need := range needs {
		if ok, err := v.Satisfies(need.Specifier); err != nil {
			return false, hint.Errorf("write it as in `>=3.9,<3.13`", "%s: %w", need.From, err)
		} else if !ok {
			return false, nil
		}
	}
	return true, nil
}

// unmet is the error for needs that none of the versions seen meets.
func unmet(needs []Need, seen ...string) error {
	if len(needs) == 0 {
		return fault.New(fault.NoFittingPython, "found no `python3` to build the environment with")
	}
	var wanted []string
	for _, need := range needs {
		wanted = append(wanted, fmt.Sprintf("`%s` (%s)", need.Specifier, need.From))
	}
	return fault.New(fault.NoFittingPython, "no Python fits %s: of 3.6 and newer, found %s", strings.Join(wanted, " and "), cmp.Or(strings.Join(seen, ", "), "none"))
}

func (f Finder) pyenvVersions() string {
	return filepath.Join(cmp.Or(f.Environ.Get("PYENV_ROOT"), filepath.Join(f.Environ.Get("HOME"), ".pyenv")), "versions")
}

// WithoutPyenvSearch has pyenv's shims take the user's global version, and read no `.python-version`.
func WithoutPyenvSearch(vars environ.Vars) environ.Vars {
	global, _ := os.ReadFile(filepath.Join(Finder{Environ: vars}.pyenvVersions(), "..", "version"))
	return vars.WithDefault("PYENV_VERSION", cmp.Or(strings.Join(strings.Fields(string(global)), ":"), "system"))
}

func (f Finder) named(name string) (string, bool) {
	inPyenv := filepath.Join(f.pyenvVersions(), name)
	for _, program := range []string{name, name + "/bin/python3", name + "/bin/python", inPyenv + "/bin/python"} {
		if path, ok := f.Environ.Program(program); ok {
			return path, true
		}
	}
	return "", false
}

var numbers = lazy.Regexp(`(?:^python|^cpython-|^)3\.(\d+)(?:\.(\d+)(?:-.*)?)?$`)

// candidates lists python3 on PATH, then versioned names on PATH, then what uv and pyenv have installed.
func (f Finder) candidates() []string {
	var plain, versioned []string
	for _, dir := range f.Environ.Path() {
		plain = append(plain, filepath.Join(dir, "python3"))
		versioned = append(versioned, newestFirst(dir, "python3.*")...)
	}
	data := cmp.Or(f.Environ.Get("XDG_DATA_HOME"), filepath.Join(f.Environ.Get("HOME"), ".local", "share"))
	for _, root := range []string{cmp.Or(f.Environ.Get("UV_PYTHON_INSTALL_DIR"), filepath.Join(data, "uv", "python")), f.pyenvVersions()} {
		for _, dir := range newestFirst(root, "*") {
			versioned = append(versioned, filepath.Join(dir, "bin", "python3"))
		}
	}
	return slices.DeleteFunc(append(plain, versioned...), func(path string) bool { return !disk.IsProgram(path) })
}

func newestFirst(dir, pattern string) []string {
	age := func(path string) int {
		parts := numbers().FindStringSubmatch(filepath.Base(path))
		if parts == nil {
			return -1
		}
		minor, _ := strconv.Atoi(parts[1])
		micro, _ := strconv.Atoi(parts[2])
		return minor*1000 + micro
	}
	paths := slices.DeleteFunc(disk.Glob(dir, pattern), func(path string) bool { return age(path) < 0 })
	slices.SortStableFunc(paths, func(a, b string) int { return age(b) - age(a) })
	return paths
}
