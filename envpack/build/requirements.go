package build

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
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
	interpreter := b.chooseIn(dir)
	return recipe{
		what: path,
		key:  append([]string{"requirements", interpreter.key(), uvSettings(dir)}, reader.Key()...),
		make: func(ctx context.Context, job *install.Job) error {
			if len(reader.Requirements) == 0 && !reader.Has("requirement") {
				b.Host.Warning(fmt.Errorf("`%s` names no package, so the environment is a bare Python", path))
			}
			if err := interpreter.createVenv(ctx, job); err != nil {
				return err
			}
			return job.Pip(ctx, reader.Spec, dir)
		},
	}, nil
}

// uvSettings is what uv would read in dir. uv itself reports a file that is wrong.
func uvSettings(dir string) string {
	own, _ := pyproject.ReadTable(filepath.Join(dir, "uv.toml"))
	project, _ := pyproject.ReadTable(filepath.Join(dir, pyproject.FileName))
	return fmt.Sprint(own, project.Get("tool", "uv"))
}

func (b builder) readPipArguments() (pipspec.Spec, error) {
	if len(b.Pip) == 0 {
		return pipspec.Spec{}, nil
	}
	words := b.Pip
	if i := slices.Index(words, "install"); i == 0 || i == 1 && strings.HasPrefix(words[0], "pip") {
		words = words[i+1:] // nobody means the package of that name
	}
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

func (b builder) pipDescription() string { return "pip install " + strings.Join(b.Pip, " ") }

func (b builder) pipAlone(arguments pipspec.Spec) recipe {
	interpreter := b.chooseIn("")
	return recipe{
		what: b.pipDescription(),
		key:  append([]string{"pip", interpreter.key()}, arguments.Key()...),
		make: func(ctx context.Context, job *install.Job) error {
			if err := interpreter.createVenv(ctx, job); err != nil {
				return err
			}
			return job.Pip(ctx, arguments, job.Scratch)
		},
	}
}

func (b builder) pipOnTop(arguments pipspec.Spec, base find.Env, baseIsBuild bool) recipe {
	under, identity := base.Prefix, base.Prefix
	if baseIsBuild {
		under = b.Path
	}
	if base.Kind == find.Standalone { // several share the prefix /usr
		identity = base.Python
	}
	return recipe{
		what: b.pipDescription() + " on " + under,
		key:  append([]string{"on top", disk.Resolved(identity)}, arguments.Key()...),
		make: func(ctx context.Context, job *install.Job) error {
			if b.Python != "" && !baseIsBuild {
				b.Host.Warning(fault.New(fault.PythonUnused, "the requested Python is not used: pip installs on top of `%s`, with its Python", under))
			}
			if err := job.CreateOnTop(ctx, base, baseIsBuild); err != nil {
				return err
			}
			return job.Pip(ctx, arguments, job.Scratch)
		},
	}
}
