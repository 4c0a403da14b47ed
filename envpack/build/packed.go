package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/tool"
	"sparkship/envpack/build/unpack"
	"sparkship/envpack/fault"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// A zip of /opt/conda/envs/NAME has the environment this deep.
const deepestTopFolder = 8

// fromArchive unpacks an environment that is already packed, so that it can be scanned as any other.
func (b builder) fromArchive(ctx context.Context, path string) (recipe, error) {
	digest, err := b.cache.Inputs.Digest(ctx, inputs.File, path)
	if err != nil {
		return recipe{}, fmt.Errorf("cannot read the archive: %w", err)
	}
	return recipe{key: []string{"archive", digest}, unpacked: true, make: func(ctx context.Context, job *install.Job) error {
		unpacked := filepath.Join(job.Scratch, "unpacked")
		// A packed venv links to its base interpreter.
		err := unpack.Extract(ctx, path, unpacked, unpack.Options{Limits: unpack.DefaultLimits, AbsoluteLinks: true})
		if errors.Is(err, unpack.ErrNotArchive) {
			return fault.New(fault.NotASource, "it is %w, nor any other source that sparkship knows", err)
		}
		if err != nil {
			return err
		}
		prefix, err := environmentIn(unpacked)
		if err != nil {
			return err
		}
		if err := errors.Join(stillHas(ctx, b.cache, inputs.Input{Kind: inputs.File, Path: path, Digest: digest}),
			os.Rename(prefix, job.Dir)); err != nil {
			return err
		}
		return settle(ctx, job)
	}}, nil
}

// environmentIn finds the shallowest directory with an interpreter. It follows no link.
func environmentIn(top string) (string, error) {
	level := []string{top}
	for range deepestTopFolder {
		var found, next []string
		for _, dir := range level {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return "", err
			}
			for _, entry := range entries {
				switch path := filepath.Join(dir, entry.Name()); {
				case !entry.IsDir() || entry.Name() == "__MACOSX":
				case entry.Name() == "bin" && len(disk.Glob(path, "python*")) > 0:
					found = append(found, dir)
				default:
					next = append(next, path)
				}
			}
		}
		if len(found) > 1 {
			return "", hint.Errorf("pack one environment alone", "it holds several environments, such as `%s` and `%s`",
				strings.TrimPrefix(found[0], top+"/"), strings.TrimPrefix(found[1], top+"/"))
		}
		if len(found) == 1 {
			return found[0], nil
		}
		level = next
	}
	return "", fault.New(fault.NoEnvironmentInside, "it holds no Python environment: there is no `bin/python`")
}

// settle makes an unpacked environment run where it now lies.
func settle(ctx context.Context, job *install.Job) error {
	if err := unpack.RepairEnvironment(job.Dir); err != nil {
		return fmt.Errorf("restoring its links and permissions: %w", err)
	}
	if err := job.Adopt(ctx); err != nil {
		if base := missingBase(job.Dir); base != "" {
			return fault.New(fault.VenvWithoutBase, "it is a venv without its base interpreter, and `%s` does not exist here", base)
		}
		return err
	}
	if script := filepath.Join(job.Dir, "bin", "conda-unpack"); disk.Exists(script) {
		progress := filepath.Join(job.Dir, "bin", "conda_unpack_progress.py") // which it imports
		command := tool.Command{Name: "conda-unpack", Args: []string{job.Python(), "-E", "-s", "-B", script}, Environ: job.Environ}
		if err := errors.Join(job.Runner.Run(ctx, command), os.Remove(script), os.RemoveAll(progress)); err != nil {
			return err
		}
	}
	return job.RetargetScripts()
}

func missingBase(prefix string) string {
	var bases []string
	for _, program := range disk.Glob(prefix, "bin/python*") {
		target, _ := os.Readlink(program)
		bases = append(bases, target)
	}
	settings, _ := inputs.ReadText(filepath.Join(prefix, "pyvenv.cfg"))
	for line := range strings.Lines(settings) {
		if name, value, _ := strings.Cut(line, "="); strings.TrimSpace(name) == "home" {
			bases = append(bases, strings.TrimSpace(value))
		}
	}
	if i := slices.IndexFunc(bases, func(path string) bool { return filepath.IsAbs(path) && !disk.Exists(path) }); i >= 0 {
		return bases[i]
	}
	return ""
}
