package assembly

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"sparkship/envpack/internal/adapt"
	"sparkship/envpack/internal/workdir"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/hint"
	"sparkship/internal/lock"
)

// Work in progress, in the container's directory.
const (
	lockFile = ".sparkship-lock"
	treeDir  = ".sparkship-tree"
	dataDir  = ".sparkship-data"
	spareDir = ".sparkship-spare"
)

// maxWait is how long a process waits for another that is assembling.
const maxWait = 10 * time.Minute

// Assemble makes EnvAlias, in a container's directory, the tree of the image whose layers are unpacked there. Of
// processes that race, one does the work and the others wait. Nothing shows until the last step, so whoever follows a
// process that was killed simply starts again.
func Assemble(ctx context.Context, container string, vars environ.Vars) error {
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, fmt.Errorf("another process has been at it for %v", maxWait))
	defer cancel()
	held, err := lock.Wait(ctx, filepath.Join(container, lockFile), lock.Exclusive|lock.Create)
	if err != nil {
		return cannotAssemble(container, errors.Join(context.Cause(ctx), err))
	}
	defer held.Release()
	if disk.Exists(filepath.Join(container, EnvAlias, ManifestFile)) {
		return nil
	}
	m, err := readManifest(container)
	if err != nil {
		return err
	}
	if err := build(container, m, vars); err != nil {
		return cannotAssemble(container, err)
	}
	return nil
}

func cannotAssemble(container string, err error) error {
	err = fmt.Errorf("cannot assemble the image in `%s`: %w", container, err)
	if hint.Of(err) != "" {
		return err
	}
	return hint.With(err, "check that this node's disk has room, and that the job may write to its working directory")
}

const keepArchives = "pass on every archive that sparkship names, and add to `spark.archives` or `spark.yarn.dist.archives` instead of replacing it"

// readManifest also makes sure that every layer is there.
func readManifest(container string) (Manifest, error) {
	text, err := os.ReadFile(filepath.Join(container, ManifestAlias, ManifestFile))
	if err != nil {
		return Manifest{}, hint.Errorf(keepArchives, "the image's manifest layer `%s` is missing: %w", ManifestAlias, err)
	}
	m, err := Parse(text)
	for _, layer := range m.Layers {
		if layer.Kind != Launcher && !disk.Exists(filepath.Join(container, layer.Alias)) {
			return m, hint.Errorf(keepArchives, "the image's %s layer `%s` is missing from `%s`", layer.Kind, layer.Alias, container)
		}
	}
	return m, err
}

// build shows the steps.
func build(container string, m Manifest, vars environ.Vars) error {
	tree := filepath.Join(container, treeDir)
	layers := []Layer{{Alias: ManifestAlias, Kind: ManifestKind}}
	data := map[string][]Layer{}
	for _, layer := range m.Layers {
		if layer.Kind == Environment || layer.Kind == Code {
			layers = append(layers, layer)
		} else if layer.PartOf != "" {
			data[layer.PartOf] = append(data[layer.PartOf], layer)
		}
	}
	for alias, parts := range data {
		if err := placeData(container, alias, parts); err != nil {
			return err
		}
	}
	if err := join(container, tree, layers, m.Programs); err != nil {
		return err
	}
	if err := adapt.Apply(tree, filepath.Join(container, EnvAlias), vars); err != nil {
		return err
	}
	if err := workdir.Place(container, tree, CodeDir, vars.Get(workdir.Variable)); err != nil {
		return err
	}
	return swap(container)
}

func placeData(container, alias string, parts []Layer) error {
	place, joined := filepath.Join(container, alias), filepath.Join(container, dataDir)
	if disk.Exists(place) {
		return nil // by a process that was killed later on
	}
	if parts[0].File != "" {
		return os.Symlink(filepath.Join(parts[0].Alias, parts[0].File), place)
	}
	if err := join(container, joined, parts, nil); err != nil {
		return err
	}
	return os.Rename(joined, place)
}

// swap puts the tree in the launcher's place, in one step, so that a process that starts meanwhile finds one or the other.
func swap(container string) error {
	tree, env := filepath.Join(container, treeDir), filepath.Join(container, EnvAlias)
	if unix.Renameat2(unix.AT_FDCWD, tree, unix.AT_FDCWD, env, unix.RENAME_EXCHANGE) == nil {
		return nil
	}
	return swapByLink(container)
}

// swapByLink is for kernels and file systems that cannot exchange two names. A link still replaces a link in one step.
func swapByLink(container string) error {
	env, spare := filepath.Join(container, EnvAlias), filepath.Join(container, spareDir)
	if _, err := os.Readlink(env); err != nil {
		if err := os.Rename(env, spare); err != nil {
			return err
		}
		return os.Symlink(treeDir, env)
	}
	_ = os.Remove(spare)
	if err := os.Symlink(treeDir, spare); err != nil {
		return err
	}
	return os.Rename(spare, env)
}
