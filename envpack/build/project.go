package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/python"
	"sparkship/internal/hint"
)

// fromProject builds the project that path belongs to. A lock that path names decides the tool.
func (b builder) fromProject(path string, given kind) (recipe, error) {
	if name := strings.ToLower(filepath.Base(path)); name != filepath.Base(path) {
		return recipe{}, hint.Errorf("rename it to `"+name+"`", "installers do not read `%s`, because its name has capitals", path)
	}
	dir := filepath.Dir(path)
	project, err := pyproject.Load(dir)
	if err == nil && given == projectFile {
		err = refuseProject(project)
	}
	if err != nil {
		return recipe{}, err
	}
	if !project.Declared() {
		return recipe{}, hint.Errorf("keep a `pyproject.toml` with a `[project]` table there, or name a requirements file",
			"`%s` declares no project", dir)
	}
	root := project.Workspace()
	hasUVLock := root.Holds("uv.lock")
	poetryFirst := !hasUVLock || project.Has("tool", "poetry", "dependencies") && !project.Has("project", "dependencies")

	switch {
	case given == poetryLock || given != uvLock && project.Holds("poetry.lock") && poetryFirst:
		return b.poetryRecipe("poetry", project), nil
	case given == uvLock || hasUVLock:
		return b.projectRecipe("uv", project, installUVLock), nil
	case project.Holds("pylock.toml"):
		return b.fromPylock(project.File("pylock.toml"), &project), nil
	case project.UsesPoetry():
		return b.poetryRecipe("unlocked poetry", project), nil
	}
	return b.fromUnlockedProject(project)
}

type projectInstaller func(ctx context.Context, job *install.Job, project pyproject.Project) error

// projectRecipe includes the project's own code, editable where it can be, so that an edit needs no build.
func (b builder) projectRecipe(flavour string, project pyproject.Project, installer projectInstaller) recipe {
	source := project.File(pyproject.FileName)
	interpreter := b.chooseFor(source)
	return recipe{
		key:    []string{"project", flavour, fmt.Sprint(project.IsPackage()), project.Workspace().Dir, interpreter.key()},
		source: source, locked: flavour != "unlocked",
		make: func(ctx context.Context, job *install.Job) error {
			if _, err := job.WatchLocal(ctx, project.Dir, true); err != nil {
				return err
			}
			project, err := pyproject.Load(project.Dir) // as it is now that it is watched
			if err != nil {
				return err
			}
			needs := []python.Need{requiresPython(project.RequiresPython(), project.Dir)}
			if root := project.Workspace(); root.Dir != project.Dir {
				needs = append(needs, requiresPython(root.RequiresPython(), root.Dir))
				if _, err := job.WatchLocal(ctx, root.Dir, true); err != nil {
					return err
				}
			}
			if err := interpreter.createVenv(ctx, job, needs...); err != nil {
				return err
			}
			switch err := installer(ctx, job, project); {
			case err != nil || job.HasInstalled(project.Dir):
				return err
			case project.IsPackage():
				return job.PipAlone(ctx, project.Dir, true)
			case project.Has("project") || project.Has("tool", "poetry"):
				return job.LinkApplication(project)
			}
			return nil
		},
	}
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
				return job.UVPip(ctx, project.File(pyproject.FileName))
			}
		}
		spec := reader.Spec
		if project.IsPackage() {
			spec.Requirements = append([]pipspec.Requirement{{Path: project.Dir, Editable: true}}, spec.Requirements...)
		}
		// A package's dependencies are named too, so that a pin of the supplied one is seen.
		declared := b.readerIn(project.Dir)
		for _, dependency := range project.Strings("project", "dependencies") {
			if !project.IsPackage() || pipspec.Parse(dependency).Name == job.Supplied() {
				if err := declared.Lines([]string{dependency}, project.File(pyproject.FileName)); err != nil {
					return err
				}
			}
		}
		spec.Requirements = append(declared.Requirements, spec.Requirements...)
		return job.Pip(ctx, spec)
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

func staleLock(path, command string, cause error) error {
	return hint.Errorf("run `"+command+"`, and submit again", "`%s` is out of date: %w", path, cause)
}
