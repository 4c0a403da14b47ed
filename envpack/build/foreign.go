package build

import (
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/pyproject"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// A foreignTool is one whose files sparkship does not read.
type foreignTool struct {
	files []string
	fix   string
}

var (
	pipenv = foreignTool{[]string{"pipfile", "pipfile.lock"}, "run `pipenv install`, and submit under `pipenv run`"}
	pdm    = foreignTool{[]string{"pdm.lock"}, "run `pdm export -f pylock -o pylock.toml`, or submit under `pdm run`"}
	pixi   = foreignTool{[]string{"pixi.toml", "pixi.lock"}, "submit under `pixi run`, or name its environment in `.pixi/envs`"}
	locker = foreignTool{[]string{"conda-lock.yml"}, "run `conda-lock render`, and name the file that it writes, saved as `.txt`"}
)

func (t foreignTool) refuse(path string) error {
	return hint.Errorf(t.fix, "sparkship cannot build from `%s`", path)
}

// refuseForeign returns an error for the file of a foreign tool.
func refuseForeign(path string) error {
	for _, t := range []foreignTool{pipenv, pdm, pixi, locker} {
		if slices.Contains(t.files, strings.ToLower(filepath.Base(path))) {
			return t.refuse(path)
		}
	}
	return nil
}

// refusePixi returns an error if the table of a project or script at path has dependencies that only pixi reads.
func refusePixi(table pyproject.Table, path string) (err error) {
	for _, settings := range table.Tables("tool", "pixi") {
		settings.Walk(func(inner pyproject.Table) {
			if inner.Has("dependencies") || inner.Has("pypi-dependencies") {
				err = hint.Errorf(pixi.fix, "sparkship cannot build the dependencies under `[tool.pixi]` in `%s`", path)
			}
		})
	}
	return err
}

// Refusal says why a directory that IsSource cannot be built all the same, or is nil.
func Refusal(dir string) error {
	switch spec := specIn(dir); {
	case disk.Planted(spec, dir):
		return pyproject.Planted(spec)
	case filepath.Base(spec) == pyproject.FileName:
		project, _ := pyproject.Load(dir) // a build reports a file that is wrong
		return refuseProject(project)
	default:
		return refuseForeign(spec)
	}
}

// refuseProject returns an error if a build would pass over dependencies or a lock that the project has.
func refuseProject(project pyproject.Project) error {
	if project.Holds("pixi.toml") {
		return pixi.refuse(project.File("pixi.toml"))
	}
	exported := project.Workspace().Holds("uv.lock") || project.Holds("poetry.lock") || project.Holds("pylock.toml") ||
		!project.DeclaresDependencies() && project.Holds("requirements.txt")
	for _, name := range []string{"pdm.lock", "Pipfile.lock", "Pipfile"} {
		if project.Holds(name) && !exported {
			return refuseForeign(project.File(name))
		}
	}
	return refusePixi(project.Table, project.File(pyproject.FileName))
}
