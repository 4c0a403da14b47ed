package inputs

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Watchlist gathers the inputs of one build.
type Watchlist struct {
	digester *Digester
	inputs   []Input
}

// Watchlist starts a list with some inputs on it.
func (d *Digester) Watchlist(inputs []Input) *Watchlist { return &Watchlist{d, slices.Clone(inputs)} }

// Watch records the present state of paths that bear on the whole build.
func (w *Watchlist) Watch(ctx context.Context, kind Kind, paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, w.Add(ctx, Input{Kind: kind, Path: path}))
	}
	return err
}

// Add puts inputs on the list that are not on it yet. One with no Digest gets that of its present state.
func (w *Watchlist) Add(ctx context.Context, inputs ...Input) (err error) {
	for _, input := range inputs {
		if slices.ContainsFunc(w.inputs, func(in Input) bool {
			return in.Kind == input.Kind && in.Path == input.Path && in.Package == input.Package
		}) {
			continue
		}
		if input.Digest == "" {
			if input.Digest, err = w.digester.Digest(ctx, input.Kind, input.Path); err != nil {
				return fmt.Errorf("reading an input of the build: %w", err)
			}
		}
		w.inputs = append(w.inputs, input)
	}
	return nil
}

// Inputs returns what has been watched.
func (w *Watchlist) Inputs() []Input { return w.inputs }

// OfWhole leaves out the inputs that bear on one package only.
func OfWhole(inputs []Input) []Input {
	return slices.DeleteFunc(slices.Clone(inputs), func(input Input) bool { return input.Package != "" })
}

// Changed returns the path of an input that is no longer as it was, or "".
func (d *Digester) Changed(ctx context.Context, recorded []Input) string {
	confirmed := map[Input]bool{} // many packages may share a repository
	for _, input := range recorded {
		if input.Package = ""; confirmed[input] {
			continue
		}
		if now, err := d.Digest(ctx, input.Kind, input.Path); err != nil || now != input.Digest {
			return input.Path
		}
		confirmed[input] = true
	}
	return ""
}

// Renew gives the inputs of single packages their present digests, and lists the packages for which one has changed.
func (d *Digester) Renew(ctx context.Context, recorded []Input) (renewed []Input, packages []string, err error) {
	renewed = slices.Clone(recorded)
	for i, input := range recorded {
		if input.Package == "" {
			continue
		}
		if renewed[i].Digest, err = d.Digest(ctx, input.Kind, input.Path); err != nil {
			return nil, nil, err
		}
		if renewed[i] != input && !slices.Contains(packages, input.Package) {
			packages = append(packages, input.Package)
		}
	}
	return renewed, packages, nil
}
