// Package build makes environments from what users write, with the users' own installers, and keeps
// them for as long as their inputs are unchanged.
package build

import (
	"context"
	"errors"
	"io"

	"sparkship/envpack"
)

// Request says what to build.
type Request struct {
	// Source is a requirements file, project, lock, environment.yml, script, pex or packed archive. It may be "".
	Source string
	// Pip holds arguments for `pip install`. They go on top of Source, else of Base, else they stand alone.
	Pip  []string
	Base *envpack.Env
	// Python is the base interpreter, as a path or a version. UV, Poetry and Conda name programs that are not on PATH.
	Python, UV, Poetry, Conda string
	// Refresh resolves and builds again.
	Refresh bool
	Options envpack.Options
	// Output gets the installers' output, less credentials. It may be nil.
	Output io.Writer
	// Started is called when a real build begins. It may be nil.
	Started func(what string)
}

// Result is an environment that is ready to be scanned.
type Result struct {
	Env envpack.Env
	// Built is false when an earlier build was reused.
	Built bool
}

// IsSource reports whether path is something that Ensure takes, rather than a ready environment.
func IsSource(path string) bool { return false }

// HasInlineMetadata reports whether a script declares its dependencies as PEP 723 describes.
func HasInlineMetadata(script string) (bool, error) { return false, nil }

// Ensure returns the requested environment, and builds it unless an earlier build has the same inputs.
// The build is leased until this process, and any program that replaces it, ends.
func Ensure(ctx context.Context, request Request) (Result, error) {
	return Result{}, errors.ErrUnsupported
}
