package build

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/steering"
	"sparkship/envpack/build/tool"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// pipenvRecipe takes extras for the Pipfile's categories.
func (b builder) pipenvRecipe(project pyproject.Project) (recipe, error) {
	path := project.File("Pipfile")
	if !disk.Exists(path) {
		return recipe{}, hint.Errorf("restore it, or remove the lock", "`%s.lock` has no `Pipfile` beside it", path)
	}
	pipfile, err := pyproject.ReadTable(path)
	if err := cmp.Or(err, pipfile.CheckSpelling(path, "packages", "source", "requires")); err != nil {
		return recipe{}, err
	}
	offered := slices.DeleteFunc(slices.Collect(maps.Keys(pipfile)), func(section string) bool {
		return slices.Contains([]string{"source", "requires", "scripts", "pipenv", "packages"}, section)
	})
	categories, err := b.extrasAmong(offered, "category", path)
	if err != nil {
		return recipe{}, err
	}
	categories = append([]string{"packages"}, categories...)
	flavour, version := "pipenv", cmp.Or(pipfile.String("requires", "python_full_version"), pipfile.String("requires", "python_version"))
	if !project.Holds("Pipfile.lock") {
		flavour = "unlocked pipenv"
	}
	dotenv := steering.Dotenv(b.Host, project.Dir)
	r := b.projectRecipe(flavour, project, func(ctx context.Context, job *install.Job, project pyproject.Project) error {
		return installWithPipenv(ctx, job, project, categories, dotenv)
	}, requiresPython(version, path))
	vars := steering.Assignments(dotenv)
	sources := r.spec.Expand(inputs.Spell(pipfile.Get("source")), slices.Concat(b.Host.Environ, vars))
	r.key = slices.Concat(r.key, steering.PipenvKey(b.Host, vars), []string{sources})
	return r, nil
}

func installWithPipenv(ctx context.Context, job *install.Job, project pyproject.Project, categories []string, dotenv string) error {
	path := project.File("Pipfile")
	pipenv, err := job.Installer("pipenv", path)
	if err != nil {
		return err
	}
	watchErr := job.Watch(ctx, inputs.Text, path, path+".lock")
	pipfile, err := pyproject.ReadTable(path)
	if err := cmp.Or(watchErr, err); err != nil {
		return err
	}
	for _, category := range categories {
		for _, packages := range pipfile.Tables(category) {
			packages.Walk(func(source pyproject.Table) {
				if place, local := pipspec.LocalPath(cmp.Or(source.String("path"), source.String("file"))); local && place != "" && err == nil {
					_, err = job.WatchLocal(ctx, project.Absolute(place), source.Get("editable") == true)
				}
			})
		}
	}
	job.Runner.Learn(inputs.Spell(pipfile))
	job.Runner.LearnWords(steering.Assignments(dotenv)...)

	// Pipenv lets a `.env` outrank its environment, so what keeps it in ours goes at the end of a copy.
	for _, setting := range [][2]string{{"VIRTUAL_ENV", job.Dir}, {"PIPENV_PIPFILE", path}, {"PIPENV_IGNORE_VIRTUALENVS", "0"}, {"PIPENV_USE_SYSTEM", "0"}} {
		dotenv += "\n" + setting[0] + "=" + strconv.Quote(setting[1])
	}
	copied, writeErr := job.WriteScratch("dotenv", dotenv)
	if err := errors.Join(err, writeErr); err != nil {
		return err
	}
	environ := job.Settings.Pip.ForPip(job.Activated()).With("PIPENV_PIPFILE", path).With("PIPENV_DOTENV_LOCATION", copied).
		With("PIPENV_VERBOSITY", "-1").With("PIPENV_NOSPIN", "1").With("WORKON_HOME", job.Scratch)
	run := func(args ...string) error {
		return job.Run(ctx, tool.Command{Name: "pipenv " + args[0], Args: append([]string{pipenv}, args...), Dir: project.Dir, Environ: environ})
	}
	chosen := "--categories=" + strings.Join(categories, " ")
	text, err := inputs.ReadText(path + ".lock")
	if err != nil {
		return run("install", "--skip-lock", chosen)
	}

	job.Runner.Learn(text)
	var lock pyproject.Table
	if err := json.Unmarshal([]byte(text), &lock); err != nil { // Pipenv would move it aside
		return hint.Errorf("run `pipenv lock`, and submit again", "`%s.lock` is not JSON: %w", path, err)
	}
	err = run("verify")
	if tool.Said(err, "out-of-date") {
		return staleLock(path+".lock", "pipenv lock", err)
	}
	if err := cmp.Or(err, job.StandIn(strings.TrimPrefix(lock.String("default", job.Supplied(), "version"), "=="))); err != nil {
		return err
	}
	return run("sync", chosen)
}
