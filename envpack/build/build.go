// Package build makes environments from what users write, with the users' own installers, and keeps
// them for as long as their inputs are unchanged.
package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"sparkship/envpack"
	"sparkship/envpack/build/cache"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/tool"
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
	builds, err := cache.Open(request.Options.CacheDir)
	if err != nil {
		return Result{}, err
	}
	b := builder{request, builds}
	// Wrong arguments are reported before minutes are spent on what lies under them.
	arguments, err := b.readPipArguments()
	if err != nil {
		return Result{}, err
	}

	var base Result
	fixed := false
	switch venv, hasVenv := onlyVenv(b.Source); {
	case hasVenv:
		base.Env, err = envpack.Open(venv)
	case b.Source != "":
		base, err = b.fromSource(ctx)
		fixed = true
	case b.Base != nil:
		base.Env = *b.Base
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
	path, err := filepath.Abs(b.Source)
	if err != nil {
		return Result{}, err
	}
	r, err := b.recipeFor(ctx, path)
	if err != nil {
		return Result{}, err
	}
	return b.ensure(ctx, r)
}

func (b builder) ensure(ctx context.Context, r recipe) (Result, error) {
	what := new(tool.Redactor).Redact(r.what)
	announce := sync.OnceFunc(func() {
		if b.Started != nil {
			b.Started(what)
		}
	})
	// The index and the proxy are left out: a build is reused where they are not set, as under cron.
	settings := pipspec.LoadConfig(b.environ(), "").Resolving()
	build, err := b.cache.Ensure(ctx, cache.Recipe{
		Key: append(r.key, settings...), Source: what, Refresh: b.Refresh,
		Make: func(ctx context.Context, site *cache.Site) error {
			announce()
			job, err := install.NewJob(b.cache, site, b.UV, b.Output, b.Options)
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
		b.Options.Log.Warn().Msgf("`%s` keeps changing while it is installed, so this build cannot be reused; "+
			"keep logs and other output elsewhere, or install it as editable", build.Unsettled)
	}
	env, err := envpack.Open(build.Dir)
	return Result{Env: env, Built: build.Made}, err
}

func (b builder) environ() tool.Environ { return b.Options.Environ }
