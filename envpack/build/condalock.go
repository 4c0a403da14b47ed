package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/tool"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

const condaLockFile = "conda-lock.yml"

// condaLockInfo is what we need to know of a conda-lock.yml. conda-lock reads the rest.
type condaLockInfo struct {
	Metadata struct{ Platforms, Sources []string }
	Package  []struct {
		Category   string
		Categories []string
	}
}

func readCondaLock(path string) (lock condaLockInfo, text string, err error) {
	if text, err = inputs.ReadText(path); err != nil {
		return lock, "", err
	}
	if yaml.Unmarshal([]byte(text), &lock) != nil || len(lock.Metadata.Platforms) == 0 {
		return lock, "", hint.Errorf("write it again with `conda-lock`", "`%s` is not a lock of conda-lock's", path)
	}
	for i, source := range lock.Metadata.Sources {
		lock.Metadata.Sources[i] = disk.Absolute(filepath.Dir(path), source)
	}
	return lock, text, nil
}

// condaLockOf returns the lock beside an environment file, unless that was made from other files.
func condaLockOf(file string) (string, bool) {
	path := filepath.Join(filepath.Dir(file), condaLockFile)
	if !disk.Found(path, file) {
		return "", false
	}
	lock, _, err := readCondaLock(path)
	sources := lock.Metadata.Sources
	return path, err != nil || !slices.ContainsFunc(sources, disk.Exists) || slices.Contains(sources, file)
}

// condaPlatform is conda's name for this host.
func condaPlatform() string {
	return "linux-" + cmp.Or(map[string]string{"amd64": "64", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH)
}

// condaLockRecipe takes extras for the lock's categories.
func (b builder) condaLockRecipe(path string, project pyproject.Project) recipe {
	return b.condaProjectRecipe([]string{"conda-lock", path}, project, true, func(ctx context.Context, job *install.Job, _ pyproject.Project) error {
		program, err := job.Installer("conda-lock", path)
		if err != nil {
			return err
		}
		watchErr := job.Watch(ctx, inputs.Text, path)
		lock, text, err := readCondaLock(path)
		if err := cmp.Or(watchErr, err); err != nil {
			return err
		}
		if !slices.Contains(lock.Metadata.Platforms, condaPlatform()) {
			return hint.Errorf("add it to `platforms`, and run `conda-lock`", "`%s` has no packages for %s", path, condaPlatform())
		}
		var offered []string
		for _, locked := range lock.Package {
			offered = append(append(offered, locked.Categories...), cmp.Or(locked.Category, "main"))
		}
		categories, err := b.extrasAmong(offered, "category", path)
		if err != nil {
			return err
		}
		job.Runner.Learn(text)
		if err := checkCondaLock(ctx, job, program, path, lock.Metadata.Sources, text); err != nil {
			return err
		}
		args := []string{program, "render", "--kind=explicit", "--platform=" + condaPlatform(), "--no-dev-dependencies", "--filename-template={platform}.txt"}
		if err := job.Run(ctx, tool.Command{
			Name: "conda-lock render", Args: slices.Concat(args, eachAs("--extras", categories), []string{path}), Dir: job.Scratch, Environ: job.Environ,
		}); err != nil {
			return err
		}
		list, err := inputs.ReadText(filepath.Join(job.Scratch, condaPlatform()+".txt"))
		if err != nil {
			return err
		}
		return b.installExplicitList(ctx, job, path, list)
	})
}

// noSolver stands in for conda, and leaves a mark if it is asked to solve.
const noSolver = "#!/bin/sh\n[ \"$1\" = --version ] || { : >\"$0.asked\"; exit 1; }\n"

// checkCondaLock fails for a lock whose sources have changed. conda-lock can only be asked to bring one up to date,
// so it gets a copy and no solver. A lock that came without its sources cannot be out of date.
func checkCondaLock(ctx context.Context, job *install.Job, program, path string, sources []string, text string) error {
	isMissing := func(source string) bool { return !disk.Found(source, path) }
	if err := job.Watch(ctx, inputs.Text, sources...); err != nil || len(sources) == 0 || slices.ContainsFunc(sources, isMissing) {
		return err
	}
	conda, err := job.WriteScratch("conda", noSolver)
	copied, writeErr := job.WriteScratch(condaLockFile, text)
	if err := errors.Join(err, writeErr, os.Chmod(conda, 0o700)); err != nil {
		return err
	}
	args := []string{program, "lock", "--check-input-hash", "--lockfile", copied, "--conda", conda, "--platform", condaPlatform()}
	err = job.Run(ctx, tool.Command{Args: append(args, eachAs("--file", sources)...), Dir: filepath.Dir(path), Environ: job.Environ, Quiet: true})
	if disk.Exists(conda + ".asked") {
		return staleLock(path, "conda-lock", fmt.Errorf("it does not match `%s`", strings.Join(sources, "` and `")))
	}
	return err
}
