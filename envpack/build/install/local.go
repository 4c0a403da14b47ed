package install

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	if known, ok := j.sources[path]; ok && (editable || !known.editable) {
		return editable && !known.compiled, nil
	}
	if err := j.Watch(ctx, inputs.File, filepath.Join(path, pyproject.FileName)); err != nil {
		return false, err
	}
	project, err := pyproject.Load(path)
	if err != nil {
		return false, err
	}
	compiled := project.CompilesPython()
	if !compiled && project.MayCompile() {
		if compiled, err = j.cache.Inputs.HasNativeCode(ctx, path); err != nil {
			return false, err
		}
	}
	editable = editable && !compiled
	j.sources[path] = source{project.Name(), editable, compiled}

	err = j.Watch(ctx, inputs.File, project.MetadataFiles()...)
	if !editable {
		err = errors.Join(err, j.Watch(ctx, inputs.Source, path))
	} else if project.IsPackage() && project.Backend() == "setuptools" && !project.Holds("src") {
		err = errors.Join(err, j.Watch(ctx, inputs.Subpackages, path)) // setuptools lists them in the environment
	}
	return editable, errors.Join(err, j.WatchDependencies(ctx, project))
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

// reviewLocalInstalls goes by the installers' own record of where each package came from.
func (j *Job) reviewLocalInstalls(ctx context.Context) error {
	for _, installed := range j.distributions() {
		if installed.Path == "" || j.inherited[installed] || installed.Installer == ourName {
			continue
		}
		editable, err := j.WatchLocal(ctx, installed.Path, installed.Editable)
		if err == nil && installed.Editable && !editable {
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
		release, err := j.cache.LockSource(ctx, dir)
		if err != nil {
			return err
		}
		defer release()
	}
	if len(dirs) > 0 {
		// setuptools would work in the project's `build`, and pack the deleted modules that it finds there.
		buildDir := inputs.BuildDirPrefix + filepath.Base(filepath.Dir(j.Dir))
		config, err := j.WriteScratch("setuptools.cfg", "[build]\nbuild_base = "+buildDir+"\n")
		if err != nil {
			return err
		}
		command.Environ = command.Environ.WithDefault("DIST_EXTRA_CONFIG", config)
	}
	before := buildProducts(dirs)
	err := j.Runner.Run(ctx, command)
	for _, product := range buildProducts(dirs) {
		if !j.dependsOn(product) && (!slices.Contains(before, product) || strings.HasPrefix(filepath.Base(product), inputs.BuildDirPrefix)) {
			_ = os.RemoveAll(product) // what stays is no input
		}
	}
	return err
}

func buildProducts(dirs []string) (products []string) {
	for _, dir := range dirs {
		for _, pattern := range []string{inputs.BuildDirPrefix + "*", "build", ".eggs", ".pdm-build", "*.egg-info", "*/*.egg-info"} {
			products = append(products, disk.Glob(dir, pattern)...)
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
