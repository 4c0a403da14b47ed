// Package build makes environments from what users write, with the users' own installers, and keeps
// them for as long as their inputs are unchanged.
package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"sparkship/envpack/build/cache"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/find"
	"sparkship/envpack/host"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/redact"
)

// A Source says what an environment is made from.
type Source struct {
	// Env is an environment that exists. Path is a requirements file, project, lock, environment.yml, script, pex or packed
	// archive. At most one of them is set.
	Env  *find.Env
	Path string
	// Pip holds arguments for `pip install`. They go on top of Path, else of Env, else they stand alone.
	Pip []string
	// PipDir is where their relative paths start, if that is not the working directory.
	PipDir string
	// Python is the base interpreter, as a path or a version. UV, Poetry and Conda name programs that are not on PATH.
	Python, UV, Poetry, Conda string
	// Refresh resolves and builds again.
	Refresh bool
}

// NeedsBuild reports whether the environment comes out of the cache.
func (s Source) NeedsBuild() bool { return s.Path != "" || len(s.Pip) > 0 }

// Request says what to build.
type Request struct {
	Source
	Host host.Host
	// NodeGlibc, such as "2.28", is what conda solves for.
	NodeGlibc string
	// Output gets the installers' output, less credentials. It may be nil.
	Output io.Writer
	// Started is called when a real build begins. It may be nil.
	Started func(what string)
}

// Result is an environment that is ready to be scanned.
type Result struct {
	Env find.Env
	// Built is false when an earlier build was reused.
	Built bool
}

// recipe is how one kind of source becomes an environment.
//
// Working out a recipe is all that a reused build costs, so it reads only the source's own text. That
// goes into key. All else is found out by make, which has the job watch each file that bears on the result.
type recipe struct {
	what string
	key  []string
	make func(ctx context.Context, job *install.Job) error
}

type builder struct {
	Request
	cache *cache.Cache
}

// Ensure returns the requested environment, and builds it unless an earlier build has the same inputs.
// The build is leased until this process, and any program that replaces it, ends.
func Ensure(ctx context.Context, request Request) (Result, error) {
	if request.Path != "" {
		request.Path = disk.Absolute(request.Host.Dir, request.Path)
	}
	b := builder{request, cache.Open(request.Host)}
	// Wrong arguments are reported before minutes are spent on what lies under them.
	arguments, err := b.readPipArguments()
	if err != nil {
		return Result{}, err
	}

	var base Result
	fixed := false
	switch venv, hasVenv := onlyVenv(b.Path); {
	case hasVenv:
		base.Env, err = find.Open(venv)
	case b.Path != "":
		base, err = b.fromSource(ctx)
		fixed = true
	case b.Env != nil:
		base.Env = *b.Env
	case len(b.Pip) > 0:
		return b.ensure(ctx, b.pipAlone(arguments))
	default:
		err = errors.New("there is nothing to build an environment from")
	}
	if err != nil || len(b.Pip) == 0 {
		return base, err
	}
	top, err := b.ensure(ctx, b.pipOnTop(arguments, base.Env, fixed))
	top.Built = top.Built || base.Built
	return top, err
}

func (b builder) fromSource(ctx context.Context) (Result, error) {
	r, err := b.recipeFor(ctx, b.Path)
	if err != nil {
		return Result{}, err
	}
	return b.ensure(ctx, r)
}

func (b builder) ensure(ctx context.Context, r recipe) (Result, error) {
	what := new(redact.Redactor).Redact(r.what)
	announce := sync.OnceFunc(func() {
		if b.Started != nil {
			b.Started(what)
		}
	})
	// The index and the proxy are left out: a build is reused where they are not set, as under cron.
	settings := pipspec.LoadConfig(b.Host.Environ, b.Host.Dir, "").Resolving()
	build, err := b.cache.Ensure(ctx, cache.Recipe{
		Key: append(r.key, settings...), Source: what, Refresh: b.Refresh,
		Make: func(ctx context.Context, site *cache.Site) error {
			announce()
			job, err := install.NewJob(b.cache, site, b.UV, b.Output, b.Host)
			if err != nil {
				return err
			}
			if err := r.make(ctx, job); err != nil {
				return err
			}
			return job.Finish(ctx)
		},
	})
	if err != nil {
		return Result{}, fmt.Errorf("cannot build `%s`: %w", what, err)
	}
	if build.Unsettled != "" {
		b.Host.Warning(hint.Errorf("keep logs and other output elsewhere, or install it as editable",
			"`%s` keeps changing while it is installed, so this build cannot be reused", build.Unsettled))
	}
	env, err := find.Open(build.Dir)
	return Result{Env: env, Built: build.Made}, err
}
