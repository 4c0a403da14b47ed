package ignore

import (
	"context"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/proc"
)

// A repository is a work tree with git's two directories, which are empty if it has none. They differ in a tree made
// by `git worktree`.
type repository struct{ top, ownDir, sharedDir string }

// enclosing returns the repository that holds dir, or else one with dir as its top and no files.
func enclosing(dir string) repository {
	for above := dir; ; above = filepath.Dir(above) {
		if repo, ok := repositoryAt(above); ok {
			return repo
		}
		if above == filepath.Dir(above) {
			return repository{top: dir}
		}
	}
}

func repositoryAt(top string) (repository, bool) {
	dir := filepath.Join(top, ".git")
	if _, ok := trusted(dir); !ok {
		return repository{}, false
	}
	if target, ok := strings.CutPrefix(read(dir), "gitdir: "); ok {
		dir = disk.Absolute(disk.Resolved(top), strings.TrimRight(target, "\r\n"))
	}
	return repository{top, dir, disk.Absolute(dir, strings.TrimRight(read(dir+"/commondir"), "\r\n"))}, true
}

func (r repository) own(name string) string    { return readIn(r.ownDir, name) }
func (r repository) shared(name string) string { return readIn(r.sharedDir, name) }

func readIn(dir, name string) string {
	if dir == "" {
		return ""
	}
	return read(filepath.Join(dir, name))
}

// trusted describes a path, unless it is missing or another user has left it where anyone may write.
func trusted(path string) (fs.FileInfo, bool) {
	info, err := os.Lstat(path)
	if err != nil || disk.Owner(info) == os.Geteuid() {
		return info, err == nil
	}
	parent, err := os.Stat(filepath.Dir(path))
	return info, err == nil && parent.Mode()&0o002 == 0
}

// read returns the text of an ordinary, trusted file, and "" for anything else.
func read(path string) string {
	if _, ok := trusted(path); !ok {
		return ""
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

// readIgnoreFile follows no link, as git does not.
func readIgnoreFile(dir string) string {
	path := filepath.Join(dir, ".gitignore")
	if info, ok := trusted(path); !ok || !info.Mode().IsRegular() {
		return ""
	}
	return read(path)
}

// Head returns the commit that is checked out in the repository that holds top. It is "" if there is none, or if the
// repository keeps its references in a reftable.
func Head(top string) (commit string) {
	repo := enclosing(disk.Resolved(top))
	commit = repo.own("HEAD")
	for range 5 { // as deep as git follows references
		name, symbolic := strings.CutPrefix(strings.TrimSpace(commit), "ref: ")
		if !symbolic {
			break
		}
		if commit = repo.shared(name); commit == "" {
			before, _, found := strings.Cut(repo.shared("packed-refs"), " "+name+"\n")
			if found {
				commit = before[strings.LastIndexByte(before, '\n')+1:]
			}
		}
	}
	commit = strings.TrimSpace(commit)
	if _, err := hex.DecodeString(commit); err != nil || len(commit) < 40 {
		return ""
	}
	return commit
}

// Clean reports whether the repository that holds top has no change and no untracked file. It runs `git status`, so it
// is not for every submit. known is false with no git program, if git refuses the repository, or if git was told to
// overlook changes to a file.
func Clean(ctx context.Context, top string, vars environ.Vars) (clean, known bool) {
	repo := enclosing(disk.Resolved(top))
	git, found := vars.Program("git", "/usr/bin")
	if !found || repo.ownDir == "" {
		return false, false
	}
	// A hook that submits a job has variables that point at its own repository.
	vars = vars.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR").
		With("GIT_OPTIONAL_LOCKS", "0").With("GIT_CEILING_DIRECTORIES", filepath.Dir(repo.top))
	changes, err := proc.Output(ctx, vars, git, "-C", repo.top, "-c", "core.fsmonitor=",
		"status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	if err != nil || len(changes) > 0 {
		return false, err == nil
	}
	for _, name := range readIndex(repo).overlooked {
		if disk.Exists(filepath.Join(repo.top, name)) {
			return false, false
		}
	}
	return true, true
}
