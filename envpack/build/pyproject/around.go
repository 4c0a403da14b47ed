package pyproject

import (
	"os"
	"path/filepath"
	"slices"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/internal/marks"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/lazy"
)

// Workspace returns the root of the uv workspace that the project is a member of, or else the project itself.
func (p Project) Workspace() Project {
	for dir := range disk.Upward(filepath.Dir(p.Dir)) {
		if path := filepath.Join(dir, FileName); disk.Found(path, p.File(FileName)) {
			if table, _ := ReadTable(path); slices.Contains(Project{Dir: dir, Table: table}.members(), p.Dir) {
				return Project{Dir: dir, Table: table}
			}
			break
		}
	}
	return p
}

// PlantedAbove returns the pyproject.toml of another user's in which uv would look for the project's workspace, or "".
// One that can be read and declares no workspace is harmless.
func (p Project) PlantedAbove() string {
	for dir := range disk.Upward(filepath.Dir(p.Dir)) {
		if path := filepath.Join(dir, FileName); disk.Exists(path) {
			if p.Has("tool", "uv", "workspace") || !disk.Planted(path, p.File(FileName)) {
				return ""
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				if table, err := ReadTable(path); err == nil && !table.Has("tool", "uv", "workspace") {
					return ""
				}
			}
			return path
		}
	}
	return ""
}

// RefusePlanted fails for a project in a world-writable directory, where another user has left a file that installers read.
func (p Project) RefusePlanted() error {
	for _, name := range []string{
		FileName, "setup.py", "setup.cfg", "requirements.txt", "uv.lock", "pylock.toml", "poetry.lock", "poetry.toml",
		"pdm.lock", "pdm.toml", ".pdm-plugins", "Pipfile", "Pipfile.lock", "pixi.toml", "pixi.lock", ".pixi", "virtual-packages.yml", "virtual-packages.yaml",
	} {
		if disk.Planted(p.File(name), p.Dir) {
			return Planted(p.File(name))
		}
	}
	return nil
}

// Planted is the error for another user's file that an installer cannot be kept from reading.
func Planted(path string) error {
	return hint.Errorf("move the project out of `"+filepath.Dir(path)+"`, or have that file removed",
		"`%s` would steer the build, but another user has left it in a directory that anyone can write to", path)
}

var pathUpward = lazy.Regexp(`(\.\./)+\w[\w./-]*`)

// Surroundings returns the top of the project's repository or, without one, the topmost directory above it with a
// project file. outside holds the paths above the project that its files name, which may lie beyond top or behind a link.
func (p Project) Surroundings(home string) (top string, outside []string) {
	top = p.Dir
	isTooWide := func(dir string) bool {
		return dir == "/" || dir == home || disk.IsWorldWritable(dir) && !disk.Found(dir+"/.git", p.Dir)
	}
	for dir := range disk.Upward(p.Dir) {
		if dir != p.Dir && isTooWide(dir) {
			break
		}
		if marks.IsRepository(dir) || marks.HasProjectFile(dir) {
			top = dir
		}
		if marks.IsRepository(dir) {
			break
		}
	}
	for _, name := range pathUpward().FindAllString(p.Setup+inputs.Spell(p.Get("tool"))+inputs.Spell(p.Get("project")), -1) {
		if path := p.Absolute(name); !isTooWide(path) && !disk.Planted(path, p.Dir) && !slices.Contains(outside, path) {
			outside = append(outside, path)
		}
	}
	return top, outside
}
