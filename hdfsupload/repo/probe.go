package repo

import (
	"context"
	"io"
	"strings"
)

// Probe does all that an upload does short of publishing, and removes what it wrote.
func (r *Repo) Probe(ctx context.Context) error {
	archive := Archive{Digest: strings.Repeat("0", 64), Write: func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, "a trial of the store\n")
		return err
	}}
	v, err := r.survey(ctx, []string{archive.Digest})
	if err != nil {
		return err
	}
	to, err := v.destination(archive.Digest)
	if err != nil {
		return err
	}
	uploads := []*upload{{archive: archive, to: to}}
	release, err := v.stage(ctx, uploads)
	defer release()
	if err == nil {
		_, err = v.verify(ctx, uploads)
	}
	return err
}
