package repo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"sparkship/hdfsupload/fsys"
	"sparkship/internal/digest"
)

// Find returns the user's images whose digests start so.
func (r *Repo) Find(ctx context.Context, start string) (found []digest.Digest, err error) {
	a, v := r.privateArea(), r.newView()
	place := fsys.Children(a.records())
	if d, whole := digest.Parse(start); whole {
		place = a.record(d)
	}
	err = v.look(ctx, []string{place})
	for _, d := range v.recordsIn(a.records()) {
		if strings.HasPrefix(d.String(), start) {
			found = append(found, d)
		}
	}
	return found, err
}

// ReadImage returns an image as it was first published, less its layers.
func (r *Repo) ReadImage(ctx context.Context, d digest.Digest) (Image, error) {
	a, v := r.privateArea(), r.newView()
	if err := v.look(ctx, append(r.aboveRoot(), a.folder(), fsys.Children(a.Dir), fsys.Children(a.record(d)))); err != nil {
		return Image{}, err
	}
	rec := v.record(a, d)
	err := fmt.Errorf("the image %s has no manifest: its upload did not finish", d.Short())
	for _, c := range rec.manifests {
		if err := errors.Join(v.checkRoot(ctx), v.checkArea(a, rec.dir, rec.manifest(c))); err != nil {
			return Image{}, err
		}
		var manifest bytes.Buffer
		if _, err = r.readChecked(ctx, []stored{{a, rec.manifest(c), c}}, &manifest); err == nil {
			return Image{Digest: d, Source: decodeSource(rec.sourceMarks), Manifest: manifest.Bytes()}, nil
		}
	}
	return Image{}, err
}

// ReadLayer copies a stored layer to out, and fails at the end if it is damaged.
func (r *Repo) ReadLayer(ctx context.Context, placed Placed, out io.Writer) error {
	_, c, ok := parseLayerName(path.Base(placed.Path))
	if !ok {
		return errors.New("it is no longer in the store")
	}
	_, err := r.readChecked(ctx, []stored{{path: placed.Path, id: c}}, out)
	return err
}

// Pin keeps an image from `gc` for good, or ends that. It publishes the image first, so that all of it is there.
func (r *Repo) Pin(ctx context.Context, image Image, pinned bool) error {
	if pinned {
		if _, err := r.Publish(ctx, image, false); err != nil {
			return err
		}
	}
	a, v := r.privateArea(), r.newView()
	if err := v.look(ctx, []string{r.Root, fsys.Children(a.record(image.Digest))}); err != nil {
		return err
	}
	marks := []string{path.Join(a.record(image.Digest), pinnedName)}
	for _, lender := range v.lenders() {
		for _, set := range v.record(a, image.Digest).sets {
			if err := v.look(ctx, []string{lender.record(set)}); err != nil {
				return err
			}
			// The root's owner cannot read the image's record, so the set gets a mark of its own.
			if lender.Owner != r.User && (v.has(lender.record(set)) || !pinned) {
				marks = append(marks, r.useMark(lender, set, pinnedHost+digest.Of([]byte(a.record(image.Digest))).Short()))
			}
		}
	}
	if pinned {
		return r.FS.Touch(ctx, marks)
	}
	return r.FS.Remove(ctx, marks)
}
