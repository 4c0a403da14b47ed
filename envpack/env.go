// Package envpack finds Python environments, names them by their content and writes them as
// archives that run at any path on a node that has only glibc.
package envpack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"sparkship/envpack/internal/fault"
)

// The names under which the two archives are unpacked, side by side, in a container's working directory.
const (
	EnvAlias  = "sparkship_env"
	CodeAlias = "sparkship_code"
)

// Kind says what made an environment.
type Kind string

const (
	// Venv is a virtual environment, whichever tool made it.
	Venv Kind = "venv"
	// Conda is an environment of conda, mamba or pixi.
	Conda Kind = "conda"
	// Standalone is any other interpreter: the system's, pyenv's or python-build-standalone.
	Standalone Kind = "standalone"
)

// Env is a Python environment on this host. Its paths are absolute.
type Env struct {
	Kind   Kind
	Prefix string
	// Python is the program that runs the environment on this host.
	Python string
}

const envHint = "give `--ship-env` the directory of a venv or a conda environment, or a Python interpreter"

// Open recognises an environment directory or an interpreter. It starts no Python.
func Open(path string) (Env, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Env{}, fmt.Errorf("opening the environment: %w", err)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Env{}, missing(path, err)
	case info.IsDir():
		return openDirectory(path)
	case !isProgram(info):
		return Env{}, fault.New(envHint, "`%s` is not a Python environment: it is a file that cannot be run", path)
	}
	return openInterpreter(path), nil
}

func missing(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) && linksEnd(path) != path {
		return fault.New("create the environment again with an interpreter that exists",
			"the interpreter is broken: `%s` links to `%s`, which does not exist", path, linksEnd(path))
	}
	return fault.New(envHint, "`%s` is not a Python environment: %w", path, errors.Unwrap(err))
}

// linksEnd follows a chain of links, as far as Linux would.
func linksEnd(path string) string {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}

func openDirectory(prefix string) (Env, error) {
	for _, name := range []string{"python", "python3"} {
		python := filepath.Join(prefix, "bin", name)
		if _, err := os.Lstat(python); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		info, err := os.Stat(python)
		if err != nil {
			return Env{}, missing(python, err)
		}
		if !isProgram(info) {
			return Env{}, fault.New("restore its permissions, or create the environment again",
				"the interpreter is broken: `%s` cannot be run", python)
		}
		if kind := kindOf(prefix); kind != Standalone {
			return Env{Kind: kind, Prefix: prefix, Python: python}, nil
		}
		return openInterpreter(python), nil
	}
	return Env{}, fault.New(envHint, "`%s` is not a Python environment: it has no `bin/python`", prefix)
}

// openInterpreter decides as Python does: a venv is known by where its interpreter is called, any other
// installation by where the links end.
func openInterpreter(python string) Env {
	if prefix := prefixOf(python); kindOf(prefix) == Venv {
		return Env{Kind: Venv, Prefix: prefix, Python: python}
	}
	resolved, err := filepath.EvalSymlinks(python)
	if err != nil {
		resolved = python
	}
	prefix := prefixOf(resolved)
	if given := prefixOf(python); sameFile(given, prefix) {
		prefix = given
	}
	if kindOf(prefix) == Conda {
		return Env{Kind: Conda, Prefix: prefix, Python: python}
	}
	return Env{Kind: Standalone, Prefix: prefix, Python: python}
}

func prefixOf(python string) string { return filepath.Dir(filepath.Dir(python)) }

func kindOf(prefix string) Kind {
	switch {
	case exists(filepath.Join(prefix, "conda-meta")): // first, as an unpacked archive of one has both marks
		return Conda
	case exists(filepath.Join(prefix, "pyvenv.cfg")):
		return Venv
	}
	return Standalone
}

// IsCondaBase reports whether this is the environment that conda or mamba itself is installed in.
func (e Env) IsCondaBase() bool {
	if e.Kind != Conda || filepath.Base(filepath.Dir(e.Prefix)) == "envs" {
		return false
	}
	return slices.ContainsFunc([]string{"condabin", "envs", "pkgs"}, func(name string) bool {
		return exists(filepath.Join(e.Prefix, name))
	})
}

func isProgram(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Mode()&0o111 != 0 }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
