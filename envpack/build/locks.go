package build

import (
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/pyproject"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// lockOf returns the file that decides which tool builds a directory, and of which kind it is; or "". It is a lock,
// or pixi's manifest, whose conda packages no other tool would install. Two of them are an error: one would be ignored.
func lockOf(project pyproject.Project) (string, kind, error) {
	var paths []string
	var kinds []kind
	var tools []string
	add := func(tool string, k kind, candidates ...string) {
		if i := slices.IndexFunc(candidates, func(path string) bool { return disk.Found(path, project.Dir) }); i >= 0 {
			paths, kinds, tools = append(paths, candidates[i]), append(kinds, k), append(tools, tool)
		}
	}
	add("uv", uvLock, project.Workspace().File("uv.lock"))
	add("poetry", poetryLock, project.File("poetry.lock"))
	add("pdm", pdmLock, project.File("pdm.lock"))
	add("pipenv", pipenvFile, project.File("Pipfile.lock"))
	add("conda-lock", condaLock, project.File(condaLockFile))
	add("pixi", pixiFile, project.File("pixi.lock"), pixiManifest(project))
	if path := project.File("pylock.toml"); len(paths) == 0 || !slices.Contains(tools, writerOf(path)) { // else it is only an export
		add("", pylock, path)
	}
	switch len(paths) {
	case 0:
		return "", unknown, nil
	case 1:
		return paths[0], kinds[0], nil
	}
	return "", unknown, hint.Errorf("remove the one that is out of use, or name the lock to build from in place of its project",
		"both `%s` and `%s` say what `%s` needs", paths[0], paths[1], project.Dir)
}

// writerOf names the tool that wrote a pylock.toml.
func writerOf(path string) string {
	lock, _ := pyproject.ReadTable(path)
	name, _, _ := strings.Cut(strings.ToLower(lock.String("created-by")), " ")
	return strings.TrimSuffix(name, "-plugin-export")
}

// Refusal says why a directory that IsSource cannot be built all the same, or is nil.
func Refusal(dir string) error {
	if spec := specIn(dir); disk.Planted(spec, dir) {
		return pyproject.Planted(spec)
	}
	project, _ := pyproject.Load(dir) // a build reports a file that is wrong
	_, _, err := lockOf(project)
	return err
}

// projectBeside loads the project that a tool's file belongs to, which may declare nothing.
func projectBeside(path string) (pyproject.Project, error) {
	name, want := filepath.Base(path), strings.ToLower(filepath.Base(path))
	if rest, ok := strings.CutPrefix(want, "pipfile"); ok {
		want = "Pipfile" + rest
	}
	if name != want {
		return pyproject.Project{}, hint.Errorf("rename it to `"+want+"`", "installers do not read `%s`, because of its capitals", path)
	}
	return pyproject.Load(filepath.Dir(path))
}

func staleLock(path, command string, cause error) error {
	return hint.Errorf("run `"+command+"`, and submit again", "`%s` is out of date: %w", path, cause)
}
