// Package probe asks an interpreter where its parts are, and remembers the answer.
package probe

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/hint"
	"sparkship/internal/proc"
	"sparkship/internal/statcache"
)

//go:embed probe.py
var script string

// launcher parses on any Python. It takes the working directory off the path, and reports a version too old for the script.
const launcher = `import sys
sys.path[:] = [p for p in sys.path if p]
if sys.version_info < (3, 6):
    sys.stdout.write('\0{"Answer": {"Implementation": "old", "Version": "%d.%d.%d"}}' % sys.version_info[:3])
else:
    exec(sys.argv[1])`

// Interpreter is what a Python says of itself, with PYTHONPATH unset.
type Interpreter struct {
	Implementation, Version string
	// Magic, in hex, and CacheTag identify its bytecode.
	Magic, CacheTag                                string
	Executable, Prefix, BasePrefix, BaseExecPrefix string
	Stdlib, Include, TZPath                        string
	// Path is sys.path. Sites are the directories on it whose .pth files count.
	Path, Sites []string
	Editables   []Editable
	// Variables are the KEY=VALUE pairs that the start-up hook of an unpacked archive sets.
	Variables []string
}

// Editable is a project installed in editable mode.
type Editable struct {
	DistInfo string
	// Glue names the files beside DistInfo that install an import finder, and Modules is what that finder serves.
	Glue    []string
	Modules []struct{ Name, Source string }
	// First is set if the finder is asked before sys.path.
	First bool
}

// Environ returns the variables that decide how an interpreter starts, PYTHONPATH aside.
func Environ(all environ.Vars) environ.Vars {
	return all.Only("HOME", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE",
		"PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONPLATLIBDIR", "PYTHONTZPATH", "PYTHONUSERBASE")
}

// Ask describes the interpreter python. It starts it only if the answer kept in cache may have changed.
func Ask(ctx context.Context, python string, callerEnviron []string, cache statcache.Dir) (Interpreter, error) {
	if disk.Head(python, 2) == "#!" {
		// Nothing tells us when a shim, such as pyenv's, would choose another Python.
		answer, _, err := run(ctx, python, append(slices.Clip(callerEnviron), "PYTHONPATH="))
		return answer, err
	}
	env := Environ(callerEnviron)
	return statcache.Memo(cache, append(env, python), func() (Interpreter, statcache.Dependencies, error) {
		return run(ctx, python, env)
	})
}

func run(ctx context.Context, python string, env []string) (Interpreter, statcache.Dependencies, error) {
	var reply struct {
		Answer       Interpreter
		Dependencies statcache.Dependencies
	}
	const fix = "check that it runs, or create the environment again"
	// -B keeps bytecode out of the user's environment.
	output, err := proc.Output(ctx, env, python, "-B", "-c", launcher, script)
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case err != nil && strings.Contains(err.Error(), "editable install"):
		err = hint.Errorf("install that project without `--editable`", "asking `%s` about itself: %w", python, err)
	case err != nil:
		err = hint.Errorf(fix, "the interpreter `%s` is broken: %w", python, err)
	case json.NewDecoder(bytes.NewReader(output[bytes.LastIndexByte(output, 0)+1:])).Decode(&reply) != nil || reply.Answer.Version == "":
		err = hint.Errorf(fix, "`%s` does not answer as a Python interpreter", python)
	default:
		err = reply.Answer.supported(python)
	}
	reply.Dependencies.Content = append(reply.Dependencies.Content, python)
	return reply.Answer, reply.Dependencies, err
}

func (i Interpreter) supported(python string) error {
	const fix = "create the environment again with CPython 3.6 or newer"
	switch i.Implementation {
	case "cpython":
		return nil
	case "old":
		return hint.Errorf(fix, "`%s` is Python %s, which is older than 3.6", python, i.Version)
	case "virtualenv":
		return hint.Errorf("create it again with `python -m venv`", "`%s` belongs to an environment of virtualenv 16 or older, which cannot be moved", python)
	}
	return hint.Errorf(fix, "`%s` is %s, not CPython", python, i.Implementation)
}
