package find

import (
	"os"
	"path/filepath"
	"slices"

	"sparkship/envpack/internal/marks"
	"sparkship/internal/disk"
)

// ProjectVenv finds a `.venv`, or else pixi's default environment, beside script or above it, that belongs to the user or
// to the script's owner. The search ends at the root of the script's repository or, outside one, at the last directory
// with a project file.
func ProjectVenv(script string) (Env, bool) {
	if env, ok := venvAbove(script); ok {
		return env, true
	}
	if resolved := disk.Resolved(script); resolved != script {
		return venvAbove(resolved)
	}
	return Env{}, false
}

func venvAbove(script string) (Env, bool) {
	author, unknown := os.Stat(script)
	owned := func(info os.FileInfo, err error) bool {
		return err == nil && (disk.Owner(info) == os.Geteuid() || unknown == nil && disk.Owner(info) == disk.Owner(author))
	}
	for _, dir := range ProjectDirs(filepath.Dir(script)) {
		prefix := filepath.Join(dir, ".venv")
		if !owned(os.Lstat(prefix)) || !owned(os.Stat(prefix)) || kindOf(prefix) == Standalone {
			pixi := filepath.Join(dir, ".pixi")
			prefix = filepath.Join(pixi, "envs", "default")
			if _, err := os.Lstat(filepath.Join(prefix, "bin", "python")); err != nil || !owned(os.Lstat(pixi)) || !owned(os.Stat(prefix)) {
				continue // one with no Python only holds tools
			}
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
// Anyone could mark a world-writable directory as either, so the search ends below one that the user has not marked.
func ProjectDirs(start string) []string {
	var dirs []string
	project := 1
	for dir := range disk.Upward(start) {
		if dir != start && disk.IsWorldWritable(dir) && !slices.ContainsFunc([]string{".git", "pyproject.toml"}, func(mark string) bool {
			return disk.Found(filepath.Join(dir, mark), start)
		}) {
			break
		}
		dirs = append(dirs, dir)
		if marks.IsRepository(dir) {
			return dirs
		}
		if marks.HasProjectFile(dir) {
			project = len(dirs)
		}
	}
	return dirs[:min(project, len(dirs))]
}
