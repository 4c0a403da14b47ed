// Package marks tells from names what a directory is: a project, an environment, or a tool's litter.
package marks

import (
	"path"
	"slices"
	"strings"

	"sparkship/internal/disk"
)

func holdsAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return disk.Exists(path.Join(dir, name)) })
}

// IsRepository reports whether dir is the top of a checkout.
func IsRepository(dir string) bool { return holdsAny(dir, ".git", ".hg") }

// HasProjectFile reports whether dir holds a file that describes a Python project.
func HasProjectFile(dir string) bool {
	return holdsAny(dir, "pyproject.toml", "setup.py", "requirements.txt")
}

// IsSourceTop reports whether dir is the top of a checkout or of something to install. A requirements file says too
// little for that, since packages and environments hold them too.
func IsSourceTop(dir string) bool {
	return IsRepository(dir) || holdsAny(dir, "pyproject.toml", "setup.py", "setup.cfg")
}

// IsEnvironmentMark knows the names that only the top of an environment holds.
func IsEnvironmentMark(base string) bool { return base == "pyvenv.cfg" || base == "conda-meta" }

// IsEnvironment reports whether dir is the top of an environment.
func IsEnvironment(dir string) bool { return holdsAny(dir, "pyvenv.cfg", "conda-meta") }

// IsEnvironmentPart knows what an environment holds at its top, which it may share with a project.
func IsEnvironmentPart(base string) bool {
	return IsEnvironmentMark(base) || slices.Contains([]string{"bin", "lib", "lib64", "include", "share", "etc", "man"}, base)
}

// IsVersionControl knows where version control keeps its data.
func IsVersionControl(base string) bool { return base == ".git" || base == ".hg" || base == ".svn" }

// IsLitter knows what editors and tools drop among a project's files.
func IsLitter(base string) bool {
	switch base {
	case ".venv", ".tox", ".nox", ".pixi", ".idea", ".vscode", ".ipynb_checkpoints", ".DS_Store",
		".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".coverage":
		return true
	}
	return strings.HasSuffix(base, "~") || strings.HasPrefix(base, ".#") || base[0] == '.' && strings.HasSuffix(base, ".swp")
}
