package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/cache"
	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/fault"
	"sparkship/envpack/find"
	"sparkship/internal/disk"
)

// readerIn reads a source in dir. Its relative paths are tried there first, since cron has another working directory.
func (b builder) readerIn(dir string) *pipspec.Reader {
	return &pipspec.Reader{Environ: b.Host.Environ, Dirs: []string{dir, b.Host.Dir}}
}

func (b builder) fromRequirements(path string) (recipe, error) {
	if text, _ := inputs.ReadText(path); slices.Contains(strings.Fields(text), "@EXPLICIT") {
		return b.fromExplicitList(path, text), nil
	}
	dir := filepath.Dir(path)
	reader := b.readerIn(dir)
	if err := reader.File(path); err != nil {
		return recipe{}, err
	}
	interpreter := b.chooseFor(path)
	return recipe{
		key: []string{"requirements", interpreter.key()}, source: path, spec: reader.Spec,
		make: func(ctx context.Context, job *install.Job) error {
			if len(reader.Requirements) == 0 && !reader.Has("requirement") {
				b.Host.Warning(fmt.Errorf("`%s` names no package, so the environment is a bare Python", path))
			}
			if err := interpreter.createVenv(ctx, job); err != nil {
				return err
			}
			return job.Pip(ctx, reader.Spec)
		},
	}, nil
}

func (b builder) readPipArguments() (pipspec.Spec, error) {
	if len(b.Pip) == 0 {
		return pipspec.Spec{}, nil
	}
	words := b.pipArguments()
	reader := b.readerIn(b.Host.Dir)
	if b.PipDir != "" {
		reader.Dirs = []string{b.PipDir}
	}
	if err := reader.Args(words); err != nil {
		return pipspec.Spec{}, err
	}
	namesFile := slices.ContainsFunc(words, func(word string) bool {
		return strings.HasPrefix(word, "-r") || strings.HasPrefix(word, "--requirement")
	})
	if len(reader.Requirements) == 0 && !namesFile && !reader.Has("group") {
		return pipspec.Spec{}, fault.New(fault.NothingToInstall, "the arguments for pip name nothing to install")
	}
	return reader.Spec, nil
}

// owner is the project to which a build from pip's arguments belongs.
func (b builder) owner() string {
	if b.Job == "" {
		return ""
	}
	dirs := find.ProjectDirs(filepath.Dir(disk.Resolved(pipspec.Settled(b.Job))))
	return dirs[len(dirs)-1]
}

func (b builder) pipAlone(arguments pipspec.Spec) recipe {
	interpreter := b.chooseFor("")
	return recipe{
		key: []string{"pip", b.owner(), interpreter.key()}, spec: arguments,
		make: func(ctx context.Context, job *install.Job) error {
			if err := interpreter.createVenv(ctx, job); err != nil {
				return err
			}
			return job.Pip(ctx, arguments)
		},
	}
}

// pipOnTop installs on base. built is empty unless base is a build.
func (b builder) pipOnTop(arguments pipspec.Spec, base find.Env, built cache.Build) recipe {
	isBuild, identity, over := built.Dir != "", disk.Resolved(base.Prefix), base.Prefix
	// The copy of a built venv is updated as that is, so that an edit under it moves none of its versions.
	var shared []inputs.Input
	switch {
	case isBuild && base.Kind == find.Venv:
		identity, over = built.Lineage, ""
		shared = slices.DeleteFunc(slices.Clone(built.Inputs), func(input inputs.Input) bool { return input.Package == "" })
	case isBuild:
		over = ""
	case base.Kind == find.Standalone: // several share the prefix /usr
		identity = disk.Resolved(base.Python)
	}
	return recipe{
		key: []string{"on top", b.owner(), identity}, spec: arguments, over: over,
		make: func(ctx context.Context, job *install.Job) error {
			if b.Python != "" && !isBuild {
				b.Host.Warning(fault.New(fault.PythonUnused, "the requested Python is not used: pip installs on top of `%s`, with its Python", base.Prefix))
			}
			if err := errors.Join(job.Add(ctx, shared...), job.CreateOnTop(ctx, base, isBuild)); err != nil {
				return err
			}
			return job.Pip(ctx, arguments)
		},
	}
}
