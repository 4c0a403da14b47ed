package build

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/python"
	"sparkship/internal/hint"
)

// fromProject builds the project that path belongs to. A tool's file that path names decides the tool; else the lock does.
func (b builder) fromProject(path string, given kind) (recipe, error) {
	project, err := projectBeside(path)
	if err == nil && given == projectFile && project.Declared() {
		path, given, err = lockOf(project)
	}
	if err != nil {
		return recipe{}, err
	}
	for _, table := range project.Tables("project") {
		if err := table.CheckSpelling(project.File(pyproject.FileName), "dependencies", "optional-dependencies", "requires-python"); err != nil {
			return recipe{}, err
		}
	}
	switch {
	case given == pixiFile:
		return b.pixiRecipe(project)
	case given == condaLock:
		return b.condaLockRecipe(path, project), nil
	case given == pipenvFile || given == unknown && project.Holds("Pipfile") && !project.DeclaresDependencies() && !project.Holds("requirements.txt"):
		return b.pipenvRecipe(project)
	case !project.Declared():
		return recipe{}, hint.Errorf("keep a `pyproject.toml` with a `[project]` table there, or name a requirements file",
			"`%s` declares no project", project.Dir)
	case given == pylock:
		return b.fromPylock(path, &project), nil
	}
	if offered, known := project.Extras(); known {
		if b.extras, err = b.extrasAmong(offered, "extra", project.Dir); err != nil {
			return recipe{}, err
		}
	}
	switch {
	case given == uvLock:
		return b.projectRecipe("uv", project, b.installUVLock), nil
	case given == poetryLock:
		return b.poetryRecipe("poetry", project), nil
	case given == pdmLock:
		return b.pdmRecipe("pdm", project), nil
	case project.UsesPoetry():
		return b.poetryRecipe("unlocked poetry", project), nil
	case project.UsesPDM():
		return b.pdmRecipe("unlocked pdm", project), nil
	}
	return b.fromUnlockedProject(project)
}

type projectInstaller func(ctx context.Context, job *install.Job, project pyproject.Project) error

// projectRecipe includes the project's own code, editable where it can be, so that an edit needs no build.
func (b builder) projectRecipe(flavour string, project pyproject.Project, installer projectInstaller, needs ...python.Need) recipe {
	source := project.File(pyproject.FileName)
	interpreter := b.chooseFor(source)
	return recipe{
		key:    []string{"project", flavour, fmt.Sprint(project.IsPackage()), project.Workspace().Dir, interpreter.key()},
		source: source, locked: flavour != "unlocked", takesExtras: true,
		make: func(ctx context.Context, job *install.Job) error {
			if _, err := job.WatchLocal(ctx, project.Dir, true); err != nil {
				return err
			}
			project, err := pyproject.Load(project.Dir) // as it is now that it is watched
			if err != nil {
				return err
			}
			needs := append(slices.Clone(needs), requiresPython(project.RequiresPython(), project.Dir))
			if root := project.Workspace(); root.Dir != project.Dir {
				needs = append(needs, requiresPython(root.RequiresPython(), root.Dir))
				if _, err := job.WatchLocal(ctx, root.Dir, true); err != nil {
					return err
				}
			}
			if err := interpreter.createVenv(ctx, job, needs...); err != nil {
				return err
			}
			return installer.withOwnCode(ctx, job, project)
		},
	}
}

// condaProjectRecipe is projectRecipe for an installer that brings the interpreter too.
func (b builder) condaProjectRecipe(key []string, project pyproject.Project, locked bool, installer projectInstaller) recipe {
	return recipe{
		key: append(key, fmt.Sprint(project.IsPackage())), source: project.File(pyproject.FileName), locked: locked, takesExtras: true,
		make: func(ctx context.Context, job *install.Job) error {
			if _, err := job.WatchLocal(ctx, project.Dir, true); err != nil {
				return err
			}
			return installer.withOwnCode(ctx, job, project)
		},
	}
}

// withOwnCode runs the installer, and adds the project's own code unless that has.
func (installer projectInstaller) withOwnCode(ctx context.Context, job *install.Job, project pyproject.Project) error {
	switch err := installer(ctx, job, project); {
	case err != nil || job.HasInstalled(project.Dir):
		return err
	case project.IsPackage():
		return job.PipAlone(ctx, project.Dir, true)
	case project.Has("project") || project.Has("tool", "poetry"):
		return job.LinkApplication(project)
	}
	return nil
}

func (b builder) fromUnlockedProject(project pyproject.Project) (recipe, error) {
	reader := b.readerIn(project.Dir)
	var err error
	if !project.DeclaresDependencies() && project.Holds("requirements.txt") {
		err = reader.File(project.File("requirements.txt"))
	}
	r := b.projectRecipe("unlocked", project, func(ctx context.Context, job *install.Job, project pyproject.Project) error {
		if project.UsesUV() || project.Has("tool", "uv", "workspace") || project.Workspace().Dir != project.Dir {
			if err := job.NeedUV(project.File(pyproject.FileName)); err != nil {
				return err
			}
			if !project.IsPackage() {
				return job.UVPip(ctx, project.File(pyproject.FileName), eachAs("--extra", b.extras)...)
			}
		}
		spec := reader.Spec
		if project.IsPackage() {
			spec.Requirements = append([]pipspec.Requirement{{Path: project.Dir, Extras: bracketed(b.extras), Editable: true}}, spec.Requirements...)
		}
		// A package's dependencies are named too, so that a pin of the supplied one is seen.
		declared := b.readerIn(project.Dir)
		for _, dependency := range project.Dependencies(b.extras) {
			if !project.IsPackage() || pipspec.Parse(dependency).Name == job.Supplied() {
				if err := declared.Lines([]string{dependency}, project.File(pyproject.FileName)); err != nil {
					return err
				}
			}
		}
		spec.Requirements = append(declared.Requirements, spec.Requirements...)
		if err := job.Pip(ctx, spec); err != nil {
			return err
		}
		offered, _ := project.Extras()
		_, err := b.extrasAmong(append(offered, job.ExtrasOf(project.Dir)...), "extra", project.Dir)
		return err
	})
	r.spec = reader.Spec
	return r, err
}

// readLock watches a lock and returns it.
func readLock(ctx context.Context, job *install.Job, path string) (pyproject.Table, error) {
	watchErr := job.Watch(ctx, inputs.Text, path)
	lock, err := pyproject.ReadTable(path)
	if err := errors.Join(watchErr, err); err != nil {
		return nil, fmt.Errorf("reading the lock: %w", err)
	}
	return lock, nil
}

// lockedVersion returns the version of one of a lock's packages, or "".
func lockedVersion(name string, packages []pyproject.Table) string {
	for _, locked := range packages {
		if locked.String("name") == name {
			return locked.String("version")
		}
	}
	return ""
}
