package envpack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"sparkship/envpack/assembly"
	"sparkship/envpack/build/cache"
	"sparkship/envpack/build/unpack"
	"sparkship/envpack/find"
	"sparkship/envpack/host"
	"sparkship/envpack/internal/workdir"
	"sparkship/internal/digest"
)

// Saved is what a store has kept of an image.
type Saved struct {
	// Source says what it was made from.
	Source       string
	ManifestJSON []byte
	// JobValue is the value of its JobVariable.
	JobValue string
	// Layers copy each layer's tar.gz.
	Layers map[digest.Digest]func(context.Context, io.Writer) error
}

// CodeRoots returns where each numbered directory of the manifest's Files lay on the submitting host, from 1.
func CodeRoots(jobValue string) []string { return workdir.SlotsIn(jobValue) }

// Restore returns an image that was made earlier, perhaps on another host. It reads no layer. With onThisHost it does,
// and assembles them as a node would, so that Env and DataDirs can serve a program here.
func Restore(ctx context.Context, saved Saved, h host.Host, onThisHost bool) (*Image, error) {
	m, err := assembly.Parse(saved.ManifestJSON)
	if err != nil {
		return nil, err
	}
	im := &Image{
		Saved: &saved, Python: m.Python, Manifest: m, DataDirs: map[string]string{},
		request: Request{Host: h}, manifestJSON: saved.ManifestJSON, digest: digest.Of(saved.ManifestJSON),
	}
	layers := m.Layers
	if m.Python != nil {
		im.Env = &find.Env{}
		layers = append(slices.Clone(layers), assembly.Layer{Alias: assembly.ManifestAlias, Kind: ManifestKind, Digest: im.digest})
	}
	for _, layer := range layers {
		if saved.Layers[layer.Digest] == nil {
			return nil, fmt.Errorf("the image's manifest is damaged: it does not agree with the store on the layer %s", layer.Digest.Short())
		}
		im.Archives = append(im.Archives, ReadyArchive(layer, "", saved.Layers[layer.Digest]))
	}
	if onThisHost {
		err = im.assembleHere(ctx)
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
	dir, err := im.download(ctx, "code", code)
	if err != nil {
		return "", err
	}
	for _, a := range code {
		if _, err := os.Stat(filepath.Join(dir, a.Alias, file)); err == nil {
			return filepath.Join(dir, a.Alias, file), nil
		}
	}
	return "", fmt.Errorf("none of the image's layers holds its file `%s`", name)
}

// The starter runs the interpreter in the container's directory, as a node does. From there it enters the image's project.
const (
	starterName = ".sparkship-python"
	starter     = "#!/bin/sh\ncd -P \"${0%/*}\" && exec \"$PWD/" + EnvAlias + "/bin/python\" \"$@\"\n"
)

// assembleHere makes a new container each time, since a job may write to its project.
func (im *Image) assembleHere(ctx context.Context) error {
	layers, err := im.download(ctx, "layers", im.Archives)
	if err != nil {
		return err
	}
	container, err := im.keep(ctx, "container", true, func(ctx context.Context, site *cache.Site) error {
		for _, a := range im.Archives {
			if err := os.Symlink(filepath.Join(layers, a.Alias), filepath.Join(site.Dir, a.Alias)); err != nil {
				return err
			}
		}
		if im.Python == nil {
			return nil
		}
		if err := os.WriteFile(filepath.Join(site.Dir, starterName), []byte(starter), 0o700); err != nil {
			return err
		}
		return assembly.Assemble(ctx, site.Dir, im.request.Host.Environ.With(im.JobVariable()))
	})
	if im.Python != nil {
		im.Env.Prefix, im.Env.Python = filepath.Join(container, EnvAlias), filepath.Join(container, starterName)
		if im.Manifest.Script+im.Manifest.Dir == "" { // It has no working directory of its own.
			im.Env.Python = filepath.Join(im.Env.Prefix, "bin", "python")
		}
	}
	for _, a := range im.Archives {
		if alias := cmp.Or(a.PartOf, a.Alias); a.Kind == DataKind {
			im.DataDirs[alias] = filepath.Join(container, alias)
		}
	}
	return err
}

// download returns a directory in which each of the archives is unpacked under its alias.
func (im *Image) download(ctx context.Context, what string, archives []*Archive) (string, error) {
	return im.keep(ctx, what, false, func(ctx context.Context, site *cache.Site) error {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(im.request.Host.Threads())
		for _, a := range archives {
			group.Go(func() error { return a.unpack(ctx, site) })
		}
		return group.Wait()
	})
}

func (a *Archive) unpack(ctx context.Context, site *cache.Site) error {
	file, err := os.CreateTemp(site.Scratch, "")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(a.Write(ctx, file, nil), file.Close()); err != nil {
		return err
	}
	return unpack.Extract(ctx, file.Name(), filepath.Join(site.Dir, a.Alias), unpack.Options{Limits: unpack.DefaultLimits, AbsoluteLinks: true})
}

// keep puts a directory among the builds, where it is leased across exec, and `gc` finds it later.
func (im *Image) keep(ctx context.Context, what string, anew bool, fill func(context.Context, *cache.Site) error) (string, error) {
	build, err := cache.Open(im.request.Host).Ensure(ctx, cache.Recipe{
		Key: []string{"image", what, im.digest.String()}, Source: fmt.Sprintf("the %s of image %s", what, im.digest.Short()), Refresh: anew,
		Make: func(ctx context.Context, site *cache.Site) error {
			if err := os.Mkdir(site.Dir, 0o700); err != nil {
				return err
			}
			return fill(ctx, site)
		},
	})
	return build.Dir, err
}
