package build

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/fault"
	"sparkship/internal/disk"
)

type kind int

const (
	unknown kind = iota
	requirementsFile
	projectFile
	uvLock
	poetryLock
	pdmLock
	pipenvFile
	pixiFile
	condaLock
	pylock
	condaFile
	script
	pex
	packed
)

// IsSource reports whether path is something that Ensure takes, rather than a ready environment.
func IsSource(path string) bool {
	bare, _ := splitExtras(path)
	if bare != path {
		return disk.Exists(bare) // Ensure says if it can have none
	}
	info, err := os.Stat(path)
	if err != nil {
		return kindByName(path) != unknown // Ensure says that it is missing
	}
	if !info.IsDir() {
		return kindByName(path) != unknown || info.Mode()&0o111 == 0 || kindByContent(path) != unknown
	}
	if disk.Exists(filepath.Join(path, "pyvenv.cfg")) || disk.Exists(filepath.Join(path, "conda-meta")) || disk.IsProgram(filepath.Join(path, "bin", "python3")) {
		return false
	}
	_, hasVenv := onlyVenv(path)
	return hasVenv || specIn(path) != ""
}

// onlyVenv finds the `.venv` of a directory that has nothing to build from.
func onlyVenv(dir string) (string, bool) {
	venv := filepath.Join(dir, ".venv")
	return venv, dir != "" && !disk.Planted(venv, dir) && disk.Exists(filepath.Join(venv, "pyvenv.cfg")) && specIn(dir) == ""
}

func kindByName(path string) kind {
	name := strings.ToLower(filepath.Base(path))
	switch suffix := filepath.Ext(name); {
	case name == "setup.py" || name == "setup.cfg" || name == pyproject.FileName:
		return projectFile
	case name == "uv.lock":
		return uvLock
	case name == "poetry.lock":
		return poetryLock
	case strings.HasPrefix(name, "pylock.") && suffix == ".toml":
		return pylock
	case name == "pdm.lock":
		return pdmLock
	case name == "pipfile" || name == "pipfile.lock":
		return pipenvFile
	case name == "pixi.toml" || name == "pixi.lock":
		return pixiFile
	case strings.HasSuffix(name, condaLockFile):
		return condaLock
	case slices.Contains([]string{".txt", ".in", ".pip"}, suffix) || suffix == ".lock" && (strings.HasPrefix(name, "requirements") || strings.HasPrefix(name, "conda-")):
		return requirementsFile
	case suffix == ".yml" || suffix == ".yaml":
		return condaFile
	case suffix == ".py":
		return script
	case suffix == ".pex":
		return pex
	case slices.Contains([]string{".zip", ".tar", ".tgz", ".gz", ".zst", ".bz2", ".tbz2", ".xz", ".txz"}, suffix):
		return packed
	}
	return unknown
}

// headSize is how much of a file is read to tell what it is.
const headSize = 4096

// kindByContent knows a pex and a script under any name.
func kindByContent(path string) kind {
	switch head := strings.TrimPrefix(disk.Head(path, headSize), "\ufeff"); {
	case !strings.HasPrefix(head, "#"):
	case isPex(path):
		return pex
	case strings.Contains(head, "# /// script"):
		return script
	}
	return unknown
}

// specIn picks the file that says most exactly what a directory needs, or "".
func specIn(dir string) string {
	project, err := pyproject.Load(dir)
	switch {
	case isPex(dir):
		return dir
	case err != nil || project.Declared():
		return project.File(pyproject.FileName)
	}
	entries, _ := os.ReadDir(dir)
	for _, name := range []string{"pylock.toml", "environment.yml", "environment.yaml", "requirements.txt", "pipfile", "pixi.toml", condaLockFile, "pipfile.lock", "pixi.lock"} {
		if i := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), name) }); i >= 0 {
			return filepath.Join(dir, entries[i].Name())
		}
	}
	return ""
}

func (b builder) recipeFor(ctx context.Context, path string) (recipe, error) {
	info, err := os.Stat(path)
	if err != nil {
		return recipe{}, fault.New(fault.NotASource, "cannot read `%s`: %w", path, errors.Unwrap(err))
	}
	if path = pipspec.Settled(path); info.IsDir() { // a `current` link that moves names another project
		switch spec := specIn(path); spec {
		case "":
			return recipe{}, fault.New(fault.NotASource, "`%s` has no `pyproject.toml`, `setup.py`, `requirements.txt` or `environment.yml`", path)
		case path:
			return b.fromPex(ctx, path)
		default:
			return b.fromDirectory(ctx, path, spec)
		}
	}
	return b.fromFile(ctx, path)
}

// fromDirectory builds from the lock in dir, or else from spec.
func (b builder) fromDirectory(ctx context.Context, dir, spec string) (recipe, error) {
	if disk.Planted(spec, dir) {
		return recipe{}, pyproject.Planted(spec)
	}
	if project, err := pyproject.Load(dir); err == nil && !project.Declared() { // else fromProject looks for the lock
		lock, _, err := lockOf(project)
		if err != nil {
			return recipe{}, err
		}
		spec = cmp.Or(lock, spec)
	}
	return b.fromFile(ctx, spec)
}

func (b builder) fromFile(ctx context.Context, path string) (recipe, error) {
	sourceKind := kindByName(path)
	if sourceKind == unknown {
		sourceKind = kindByContent(path)
	}
	switch sourceKind {
	case requirementsFile:
		return b.fromRequirements(path)
	case projectFile, uvLock, poetryLock, pdmLock, pipenvFile, pixiFile, condaLock:
		return b.fromProject(path, sourceKind)
	case pylock:
		return b.fromPylock(path, nil), nil
	case condaFile:
		if lock, ok := condaLockOf(path); ok {
			return b.fromProject(lock, condaLock)
		}
		return b.fromCondaFile(path)
	case script:
		return b.fromScript(path)
	case pex:
		return b.fromPex(ctx, path)
	}
	return b.fromArchive(ctx, path)
}
