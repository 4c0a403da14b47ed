package install

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/tool"
	"sparkship/internal/disk"
)

// source is a local directory that is installed.
type source struct {
	name               string
	editable, compiled bool
}

// WatchLocal watches a local wheel, archive or directory, and the local dependencies that it names.
// It reports whether an editable install may stay so. One with compiled code may not: its extensions would lie
// in the user's directory, where one build would overwrite those of another.
func (j *Job) WatchLocal(ctx context.Context, path string, editable bool) (bool, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return false, j.Watch(ctx, inputs.File, path)
	}
	if err := j.Watch(ctx, inputs.Place, path); err != nil {
		return false, err
	}
	dir := disk.Resolved(path)
	if known, ok := j.sources[dir]; ok && (editable || !known.editable) {
		return editable && !known.compiled, nil
	}
	err := j.Watch(ctx, inputs.Declaration, filepath.Join(dir, pyproject.FileName))
	for _, name := range []string{pyproject.FileName, "setup.py", "setup.cfg"} {
		err = errors.Join(err, j.Add(ctx, inputs.Input{Kind: inputs.Text, Path: filepath.Join(dir, name), Package: dir}))
	}
	project, loadErr := pyproject.Load(dir)
	if err := cmp.Or(project.RefusePlanted(), err, loadErr); err != nil {
		return false, err
	}
	compiled := project.CompilesPython()
	if !compiled && project.MayCompile() {
		if compiled, err = j.HasNativeCode(ctx, dir); err != nil {
			return false, err
		}
	}
	editable = editable && !compiled
	j.sources[dir] = source{project.Name(), editable, compiled}
	j.Runner.Learn(inputs.Spell(project.Get("tool")), inputs.Spell(project.Get("project", "dependencies")))

	switch {
	case !editable || project.IsPackage() && project.ComputesMetadata():
		err = j.watchRepository(ctx, project, "")
	case project.IsPackage() && project.Backend() == "setuptools" && !project.Holds("src"): // it lists them in the environment
		err = j.Add(ctx, inputs.Input{Kind: inputs.Subpackages, Path: dir, Package: dir})
	}
	return editable, errors.Join(err, j.WatchDependencies(ctx, project))
}

// watchRepository watches all that a package's backend can be expected to read. state is the inputs' digest, or "".
func (j *Job) watchRepository(ctx context.Context, project pyproject.Project, state string) error {
	var list []inputs.Input
	add := func(kind inputs.Kind, paths ...string) {
		for _, path := range paths {
			list = append(list, inputs.Input{Kind: kind, Path: path, Digest: state, Package: project.Dir})
		}
	}
	top, outside := project.Surroundings(j.Host.Home())
	add(inputs.Source, append(outside, project.Dir)...)
	if top != project.Dir {
		add(inputs.Repository, top)
	}
	// A version may come from the commit and its tags.
	add(inputs.Commit, project.Dir)
	add(inputs.Installed, filepath.Join(top, ".git", "refs", "tags"), filepath.Join(top, ".git", "packed-refs"))
	return j.Add(ctx, list...)
}

// WatchDependencies watches the dependencies that a project names by path.
func (j *Job) WatchDependencies(ctx context.Context, project pyproject.Project) error {
	for _, local := range project.LocalDependencies() {
		if _, err := j.WatchLocal(ctx, local.Path, local.Editable); err != nil {
			return err
		}
	}
	return nil
}

// reviewLocalInstalls goes by the installers' own record of where each package came from, and of what they wrote.
func (j *Job) reviewLocalInstalls(ctx context.Context) error {
	for _, installed := range j.distributions() {
		if installed.Path == "" || j.inherited[installed] || installed.Installer == ourName {
			continue
		}
		var err error
		if info, _ := os.Stat(installed.Path); info != nil && info.IsDir() && installed.holdsCopies() {
			project, _ := pyproject.Load(installed.Path) // WatchLocal reports a file that is wrong
			err = j.watchRepository(ctx, project, inputs.Unknown)
		}
		editable, watchErr := j.WatchLocal(ctx, installed.Given, installed.Editable)
		if err = errors.Join(err, watchErr); err == nil && installed.Editable && !editable {
			err = j.PipAlone(ctx, installed.Path, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Run runs an installer, and leaves the local sources as it found them.
func (j *Job) Run(ctx context.Context, command tool.Command) error {
	dirs := slices.Sorted(maps.Keys(j.sources))
	for _, dir := range dirs {
		release, err := j.LockSource(ctx, dir)
		if err != nil {
			return err
		}
		defer release()
	}
	// setuptools would work in the project's `build`, and pack the deleted modules that it finds there.
	buildDir := inputs.BuildDirPrefix + j.ID
	if len(dirs) > 0 {
		config, err := j.WriteScratch("setuptools.cfg", "[build]\nbuild_base = "+buildDir+"\n")
		if err != nil {
			return err
		}
		command.Environ = command.Environ.WithDefault("DIST_EXTRA_CONFIG", config)
	}
	before := buildProducts(dirs, buildDir)
	err := j.Runner.Run(ctx, command)
	for _, product := range buildProducts(dirs, buildDir) {
		if !j.dependsOn(product) && (!slices.Contains(before, product) || strings.HasPrefix(filepath.Base(product), inputs.BuildDirPrefix)) {
			_ = os.RemoveAll(product) // what stays is no input
		}
	}
	return err
}

// buildProducts lists what backends leave in dirs, less the directory of another build that may only be suspended.
func buildProducts(dirs []string, ownBuildDir string) (products []string) {
	for _, dir := range dirs {
		for _, pattern := range []string{ownBuildDir, "build", ".eggs", ".pdm-build", "*.egg-info", "*/*.egg-info"} {
			products = append(products, disk.Glob(dir, pattern)...)
		}
		for _, other := range disk.Glob(dir, inputs.BuildDirPrefix+"*") {
			if info, err := os.Stat(other); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
				products = append(products, other)
			}
		}
	}
	return products
}

// dependsOn reports whether an editable install keeps its metadata or its links in product.
func (j *Job) dependsOn(product string) bool {
	if strings.HasSuffix(product, ".egg-info") {
		return len(disk.Glob(j.Interpreter.SitePackages, "*.egg-link")) > 0
	}
	return len(disk.Glob(product, "__editable__*")) > 0
}
