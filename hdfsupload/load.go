package hdfsupload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sparkship/hdfsupload/repo"
	"sparkship/internal/digest"
	"sparkship/internal/hint"
)

// ErrNoImage is a name that no stored image has.
var ErrNoImage = errors.New("found no image")

// saved is the content of an image's manifest file in the store.
type saved struct {
	Layers   []digest.Digest `json:"layers"`
	Manifest []byte          `json:"manifest"`
	Beside   []byte          `json:"beside"`
}

func (image Image) forRepo() repo.Image {
	file, layers := saved{Manifest: image.Manifest, Beside: image.Beside}, map[digest.Digest]repo.Layer{}
	for _, layer := range image.Layers {
		if !layer.Extra {
			file.Layers = append(file.Layers, layer.Digest)
		}
		layers[layer.Digest] = repo.Layer{Shared: layer.Shared || layers[layer.Digest].Shared, Write: layer.Write}
	}
	text, _ := json.Marshal(file) // Digests and bytes always encode.
	return repo.Image{Digest: image.Digest, Source: image.encode(), Manifest: text, Layers: layers}
}

// Load returns one of the user's images as it was first published, and where its layers are. name is a digest, a start
// that only one has, or the id of a YARN application. It changes nothing: to run the image, Publish it. Its layers'
// Write copies the stored bytes.
func (s *Store) Load(ctx context.Context, name string) (image Image, objects []Object, err error) {
	t, d, err := s.find(ctx, name)
	if err != nil {
		return image, nil, err
	}
	err = t.try(ctx, func(r route) (err error) {
		image, objects, err = r.load(ctx, d)
		return err
	})
	if err != nil {
		return Image{}, nil, fmt.Errorf("cannot read the image %s in `%s`: %w", d.Short(), t.location, err)
	}
	return image, objects, nil
}

func (r route) load(ctx context.Context, d digest.Digest) (Image, []Object, error) {
	stored, err := r.ReadImage(ctx, d)
	var file saved
	if err == nil {
		err = json.Unmarshal(stored.Manifest, &file)
	}
	if err != nil {
		return Image{}, nil, err
	}
	image := Image{Digest: d, Label: decodeLabel(stored.Source), Manifest: file.Manifest, Beside: file.Beside}
	for _, layer := range file.Layers {
		image.Layers = append(image.Layers, Layer{Digest: layer})
	}
	placement, err := r.Lookup(ctx, image.forRepo())
	if err != nil {
		return Image{}, nil, err
	}
	objects := make([]Object, len(image.Layers))
	for i, layer := range file.Layers {
		if objects[i], err = r.object(layer, placement.Layers[layer]); err != nil {
			return Image{}, nil, err
		}
		image.Layers[i].Write = func(ctx context.Context, w io.Writer) error {
			if err := r.ReadLayer(ctx, placement.Layers[layer], w); err != nil {
				return hint.Errorf("submit the job again from its sources", "cannot read the layer %s of the image %s in `%s`: %w",
					layer.Short(), d.Short(), r.location, err)
			}
			return nil
		}
	}
	return image, objects, nil
}

// Pin keeps an image from Collect for good, or ends that. name is as for Load.
func (s *Store) Pin(ctx context.Context, name string, pinned bool) (digest.Digest, error) {
	t, d, err := s.find(ctx, name)
	if err != nil || s.config.DryRun {
		return d, err
	}
	return d, t.try(ctx, func(r route) (err error) {
		image := Image{Digest: d}
		if pinned {
			if image, _, err = r.load(ctx, d); err != nil {
				return err
			}
		}
		return r.Pin(ctx, image.forRepo(), pinned)
	})
}

// find returns the first target that has the image.
func (s *Store) find(ctx context.Context, name string) (target, digest.Digest, error) {
	starts, err := s.startsFor(ctx, name)
	if err != nil {
		return target{}, digest.Digest{}, err
	}
	targets, failures := s.targets(ctx)
	var all []digest.Digest
	var first target
	for _, t := range targets {
		for _, start := range starts {
			var found []digest.Digest
			if err := t.try(ctx, func(r route) (err error) { found, err = r.Find(ctx, start); return err }); err != nil {
				failures = errors.Join(failures, t.failed(err))
				break
			}
			if len(all) == 0 {
				first = t
			}
			all = append(all, found...)
		}
	}
	// A store that cannot be read may have the image, or another with the same start.
	if failures != nil && (len(all) == 0 || len(starts[0]) < len(all[0].String())) {
		return target{}, digest.Digest{}, failures
	}
	d, err := theOne(name, all)
	return first, d, err
}

// startsFor returns the digests, or the start of one, that name stands for.
func (s *Store) startsFor(ctx context.Context, name string) (starts []string, err error) {
	if isStart(strings.ToLower(name)) {
		return []string{strings.ToLower(name)}, nil
	}
	if !strings.HasPrefix(name, "application_") {
		return nil, hint.Errorf("give a digest that `sparkship ls` shows, or the id of a YARN application", "`%s` names no image", name)
	}
	c, err := s.cluster()
	if err != nil {
		return nil, err
	}
	tags, err := c.yarn().Tags(ctx, name)
	if err != nil {
		return nil, hint.Errorf("give the image's digest, which `sparkship ls` shows", "cannot ask the ResourceManager about `%s`: %w", name, err)
	}
	for _, tag := range tags {
		if hex, ours := strings.CutPrefix(tag, tagPrefix); ours && isStart(hex) {
			starts = append(starts, hex)
		}
	}
	return starts, nil
}

func isStart(text string) bool { return text != "" && strings.Trim(text, "0123456789abcdef") == "" }

func theOne(name string, found []digest.Digest) (digest.Digest, error) {
	if len(found) == 0 {
		return digest.Digest{}, hint.Errorf("`sparkship ls` shows the images that you have", "%w of yours for `%s`", ErrNoImage, name)
	}
	if i := slices.IndexFunc(found, func(d digest.Digest) bool { return d != found[0] }); i >= 0 {
		return digest.Digest{}, hint.Errorf("give more of the digest", "`%s` could be %s or %s", name, found[0], found[i])
	}
	return found[0], nil
}
