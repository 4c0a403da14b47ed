package envpack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"sparkship/envpack/assembly"
	"sparkship/envpack/build/cache"
	"sparkship/envpack/build/unpack"
	"sparkship/envpack/find"
	"sparkship/envpack/host"
	"sparkship/internal/digest"
	"sparkship/internal/disk"
	"sparkship/internal/proc"
	"sparkship/internal/statcache"
)

// Restored is what a store has kept of an image.
type Restored struct {
	// Source says what it was made from.
	Source       string
	ManifestJSON []byte
	// JobValue is its job file, or the value of its JobVariable.
	JobValue string
	// Layers copy each layer's bytes, as a tar or a tar.gz.
	Layers map[digest.Digest]func(context.Context, io.Writer) error
}

// Restore returns an image that was made earlier, perhaps on another host. It reads no layer. With onThisHost it does,
// and assembles them as a node would, so that Env and DataDirs can serve a program here.
func Restore(ctx context.Context, saved Restored, h host.Host, onThisHost bool) (*Image, error) {
	m, err := assembly.Parse(saved.ManifestJSON)
	if err != nil {
		return nil, err
	}
	im := &Image{
		Restored: &saved, Python: m.Python, Manifest: m, DataDirs: map[string]string{},
		request: Request{Host: h}, manifestJSON: saved.ManifestJSON, digest: digest.Of(saved.ManifestJSON),
	}
	layers := slices.Clone(m.Layers)
	if m.Python != nil {
		im.Env, im.PythonVersion = &find.Env{}, m.Python.Version
		layers = append(layers, assembly.Layer{Alias: assembly.ManifestAlias, Kind: ManifestKind, Digest: im.digest})
	}
	for _, layer := range layers {
		if saved.Layers[layer.Digest] == nil {
			return nil, fmt.Errorf("the image's manifest is damaged: the store knows no layer %s", layer.Digest.Short())
		}
		a := ReadyArchive(layer, "", saved.Layers[layer.Digest])
		a.LauncherUnpacks = m.LauncherUnpacks(layer.Kind)
		im.Archives = append(im.Archives, a)
	}
	if onThisHost {
		err = assembleHere(ctx, im)
	}
	return im, err
}

// CodeFile returns a copy on this host of one of a restored image's Files.
func (im *Image) CodeFile(ctx context.Context, name string) (string, error) {
	file := filepath.Join(assembly.CodeDir, name)
	if im.Env.Prefix != "" {
		return filepath.Join(im.Env.Prefix, file), nil
	}
	code := slices.DeleteFunc(slices.Clone(im.Archives), func(a *Archive) bool { return a.Kind != Code })
	dir, err := download(ctx, im, "code", code)
	if err != nil {
		return "", err
	}
	for _, a := range code {
		if place := filepath.Join(dir, a.Alias, file); disk.Exists(place) {
			return place, nil
		}
	}
	return "", fmt.Errorf("none of the image's layers holds its file `%s`", name)
}

// The starter runs the interpreter in the container's directory, as a node does. The start-up hook then enters the
// image's project.
const (
	starterName = ".sparkship-python"
	starter     = "#!/bin/sh\ncd -P \"${0%/*}\" && exec \"$PWD/" + EnvAlias + "/bin/python\" \"$@\"\n"
)

// assembleHere makes a new container each time, since a job may write to its project.
func assembleHere(ctx context.Context, im *Image) error {
	layers, err := download(ctx, im, "layers", im.Archives)
	if err != nil {
		return err
	}
	container, err := cachedDir(ctx, im, "container", true, func(ctx context.Context, site *cache.Site) error {
		for _, a := range im.Archives {
			if err := os.Symlink(filepath.Join(layers, a.Alias), filepath.Join(site.Dir, a.Alias)); err != nil {
				return err
			}
		}
		if im.Python == nil {
			return nil
		}
		program := filepath.Join(site.Dir, starterName)
		if err := os.WriteFile(program, []byte(starter), 0o700); err != nil {
			return err
		}
		if err := writeJobFile(im, site.Dir); err != nil {
			return err
		}
		// The image's own launcher assembles it, since it may come from another release.
		vars := im.request.Host.Environ.With(im.JobVariable())
		_, err := proc.Call{Program: "/bin/sh", Args: []string{program, "-V"}, Environ: vars}.Output(ctx)
		return err
	})
	if im.Python != nil {
		im.Env.Prefix, im.Env.Python = filepath.Join(container, EnvAlias), filepath.Join(container, starterName)
		if im.Manifest.Script+im.Manifest.Dir == "" { // It has no working directory of its own.
			im.Env.Python = filepath.Join(im.Env.Prefix, "bin", "python")
		}
	}
	for _, a := range im.Archives {
		if a.Kind == DataKind {
			im.DataDirs[a.Place()] = filepath.Join(container, a.Place())
		}
	}
	return err
}

// download returns a directory in which each of the archives is unpacked under its alias.
func download(ctx context.Context, im *Image, what string, archives []*Archive) (string, error) {
	return cachedDir(ctx, im, what, false, func(ctx context.Context, site *cache.Site) error {
		return statcache.Each(ctx, im.request.Host.Threads(), archives, func(ctx context.Context, a *Archive) error {
			return a.unpack(ctx, site)
		})
	})
}

func (a *Archive) unpack(ctx context.Context, site *cache.Site) error {
	file, err := os.CreateTemp(site.Scratch, "")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(a.ready(ctx, file), file.Close()); err != nil {
		return err
	}
	options := unpack.Options{Limits: unpack.DefaultLimits, AbsoluteLinks: true}
	return unpack.Extract(ctx, file.Name(), filepath.Join(site.Dir, a.Alias), options)
}

// cachedDir returns a directory of the image's, which fill makes if it is missing or anew is set. It lies among the
// builds, so it is leased across exec, and `gc` finds it later.
func cachedDir(
	ctx context.Context, im *Image, what string, anew bool, fill func(context.Context, *cache.Site) error,
) (string, error) {
	build, err := cache.Open(im.request.Host).Ensure(ctx, cache.Recipe{
		Key: []string{"image", what, im.digest.String()}, Source: "the " + what + " of image " + im.digest.Short(),
		Refresh: anew,
		Make: func(ctx context.Context, site *cache.Site) error {
			if err := os.Mkdir(site.Dir, 0o700); err != nil {
				return err
			}
			return fill(ctx, site)
		},
	})
	return build.Dir, err
}
