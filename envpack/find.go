package envpack

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"sparkship/envpack/internal/environ"
)

// ProjectVenv finds a `.venv` that the user owns, beside script or above it. The search ends at the
// root of the script's repository or, outside one, at the last directory with a project file.
func ProjectVenv(script string) (Env, bool) {
	script, err := filepath.Abs(script)
	if err != nil {
		return Env{}, false
	}
	if env, ok := venvAbove(script); ok {
		return env, true
	}
	if resolved, err := filepath.EvalSymlinks(script); err == nil && resolved != script {
		return venvAbove(resolved)
	}
	return Env{}, false
}

func venvAbove(script string) (Env, bool) {
	for _, dir := range ProjectDirs(filepath.Dir(script)) {
		prefix := filepath.Join(dir, ".venv")
		if !owned(os.Lstat(prefix)) || !owned(os.Stat(prefix)) || kindOf(prefix) == Standalone {
			continue
		}
		if env, err := Open(prefix); err == nil {
			return env, true
		}
		// A broken one is still the project's. Scan says what is wrong with it, where going on would run another Python.
		return Env{Kind: kindOf(prefix), Prefix: prefix, Python: filepath.Join(prefix, "bin", "python")}, true
	}
	return Env{}, false
}

// ProjectDirs lists start and its parents up to the root of its repository or, without one, of its project.
func ProjectDirs(start string) []string {
	var dirs []string
	project := 1
	for dir := start; ; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if exists(filepath.Join(dir, ".git")) || exists(filepath.Join(dir, ".hg")) {
			return dirs
		}
		for _, marker := range []string{"pyproject.toml", "setup.py", "requirements.txt"} {
			if exists(filepath.Join(dir, marker)) {
				project = len(dirs)
			}
		}
		if dir == filepath.Dir(dir) {
			return dirs[:project]
		}
	}
}

func owned(info os.FileInfo, err error) bool {
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// FindConda finds a conda environment by name, where conda and micromamba would look. It starts nothing.
func FindConda(name string, env []string) (Env, bool) {
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		return Env{}, false
	}
	for _, prefix := range condaCandidates(name, env) {
		if filepath.IsAbs(prefix) && kindOf(prefix) == Conda {
			if found, err := Open(prefix); err == nil {
				return found, true
			}
		}
	}
	return Env{}, false
}

func condaCandidates(name string, env []string) []string {
	roots := condaRoots(env)
	if name == "base" || name == "root" {
		return roots
	}
	home := environ.Get(env, "HOME")
	var dirs []string
	for _, variable := range []string{"CONDA_ENVS_PATH", "CONDA_ENVS_DIRS", "MAMBA_ENVS_DIRS"} {
		dirs = append(dirs, filepath.SplitList(environ.Get(env, variable))...)
	}
	dirs = append(dirs, configuredEnvsDirs(roots, env)...)
	for _, root := range roots {
		dirs = append(dirs, filepath.Join(root, "envs"))
	}
	dirs = append(dirs, filepath.Join(home, ".conda", "envs"))

	var prefixes []string
	for _, dir := range dirs {
		prefixes = append(prefixes, filepath.Join(dir, name))
	}
	// Under cron no variable says where conda is, but it keeps a list of the environments that it made.
	known, _ := os.ReadFile(filepath.Join(home, ".conda", "environments.txt"))
	for line := range strings.Lines(string(known)) {
		if prefix := strings.TrimSpace(line); strings.HasSuffix(prefix, "/envs/"+name) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// condaRoots lists the installations that the caller may mean, the surest first.
func condaRoots(env []string) []string {
	var roots []string
	if conda := environ.Get(env, "CONDA_EXE"); conda != "" {
		roots = append(roots, prefixOf(conda))
	}
	for _, variable := range []string{"MAMBA_ROOT_PREFIX", "CONDA_ROOT"} {
		if root := environ.Get(env, variable); root != "" {
			roots = append(roots, root)
		}
	}
	if active := environ.Get(env, "CONDA_PREFIX"); filepath.Base(filepath.Dir(active)) == "envs" {
		roots = append(roots, prefixOf(active))
	}
	for _, dir := range filepath.SplitList(environ.Get(env, "PATH")) {
		if conda, err := filepath.EvalSymlinks(filepath.Join(dir, "conda")); err == nil {
			roots = append(roots, prefixOf(conda))
		}
	}
	home := environ.Get(env, "HOME")
	data := cmp.Or(environ.Get(env, "XDG_DATA_HOME"), filepath.Join(home, ".local", "share"))
	for _, name := range []string{"micromamba", "miniforge3", "mambaforge", "miniconda3", "anaconda3"} {
		roots = append(roots, filepath.Join(home, name))
	}
	return append(roots, filepath.Join(data, "mamba"), "/opt/conda")
}

// configuredEnvsDirs reads `envs_dirs` from conda's and mamba's files, the strongest first.
func configuredEnvsDirs(roots, env []string) []string {
	home := environ.Get(env, "HOME")
	config := cmp.Or(environ.Get(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	files := []string{
		environ.Get(env, "CONDARC"), environ.Get(env, "MAMBARC"),
		filepath.Join(home, ".mambarc"), filepath.Join(home, ".condarc"),
	}
	for _, dir := range append([]string{filepath.Join(home, ".conda"), filepath.Join(config, "conda")}, append(roots, "/etc/conda")...) {
		files = append(files, filepath.Join(dir, ".condarc"), filepath.Join(dir, "condarc"))
	}
	var dirs []string
	for _, file := range files {
		var settings struct {
			EnvsDirs []string `yaml:"envs_dirs"`
			EnvsPath []string `yaml:"envs_path"`
		}
		if text, err := os.ReadFile(file); err != nil || yaml.Unmarshal(text, &settings) != nil {
			continue
		}
		for _, dir := range append(settings.EnvsDirs, settings.EnvsPath...) {
			if rest, ok := strings.CutPrefix(dir, "~/"); ok {
				dir = filepath.Join(home, rest)
			}
			dirs = append(dirs, os.Expand(dir, func(name string) string { return environ.Get(env, name) }))
		}
	}
	return dirs
}
