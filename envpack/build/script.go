package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/fault"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// HasInlineMetadata reports whether a script declares its dependencies as PEP 723 describes.
// A script that cannot be read has none: that error is for whatever runs it to report.
func HasInlineMetadata(script string) (bool, error) {
	_, found, err := pyproject.InlineBlock(script)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return false, nil
	}
	return found, err
}

// fromScript keys on the metadata alone, so that an edit to the script's code needs no build.
func (b builder) fromScript(path string) (recipe, error) {
	metadata, err := pyproject.InlineMetadata(path)
	if err != nil {
		return recipe{}, err
	}
	if metadata == nil {
		return recipe{}, fault.New(fault.NotASource, "the script `%s` has no inline metadata", path)
	}
	if err := metadata.CheckSpelling(path, "dependencies", "requires-python", "tool"); err != nil {
		return recipe{}, err
	}
	if metadata.Has("tool", "pixi") {
		return recipe{}, hint.Errorf("move them to a `pixi.toml`, and remove the block", "sparkship cannot build the dependencies under `[tool.pixi]` in `%s`", path)
	}
	dependencies := metadata.Strings("dependencies")
	if list, isList := metadata.Get("dependencies").([]any); metadata.Has("dependencies") && (!isList || len(list) != len(dependencies)) {
		return recipe{}, hint.Errorf("write it as in `dependencies = [\"pandas\"]`", "`dependencies` in `%s` is not a list of strings", path)
	}
	dir := filepath.Dir(path)
	reader := b.readerIn(dir)
	if err := reader.Lines(dependencies, path); err != nil {
		return recipe{}, err
	}
	// A script stands alone, so a version pinned around it yields to its own.
	interpreter := b.chooseFor(path)
	interpreter.optional = b.Python == ""
	need := requiresPython(metadata.String("requires-python"), path)
	key := []string{"script", interpreter.key(), need.Specifier}

	lock := path + ".lock"
	locked, forUV := disk.Found(lock, path), metadata.Has("tool", "uv")
	if locked || forUV {
		key = append(key, path, fmt.Sprint(locked), inputs.Spell(metadata.Get("tool", "uv")))
	}
	return recipe{key: key, source: path, spec: reader.Spec, locked: locked, make: func(ctx context.Context, job *install.Job) error {
		if err := interpreter.createVenv(ctx, job, need); err != nil {
			return err
		}
		if !locked && !forUV {
			return job.Pip(ctx, reader.Spec)
		}
		project := pyproject.Project{Dir: dir, Table: pyproject.Table{"tool": metadata["tool"], "project": map[string]any(metadata)}}
		if err := errors.Join(job.NeedUV(path), job.WatchDependencies(ctx, project)); err != nil {
			return err
		}
		if locked {
			return syncLock(ctx, job, project, lock, []string{"--script", path})
		}
		if disk.Exists(lock) {
			return pyproject.Planted(lock)
		}
		return job.UVSync(ctx, "--script", path)
	}}, nil
}
