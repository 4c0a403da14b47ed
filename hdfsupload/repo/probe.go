package repo

import (
	"context"
	"fmt"
	"io"
	"slices"

	"sparkship/hdfsupload/fsys"
)

// Probe checks that the store can be trusted. With write it also does all that an upload does short of publishing,
// and removes what it wrote. It reports whether YARN would take that private file for a public one.
func (r *Repo) Probe(ctx context.Context, write bool) (looksPublic bool, err error) {
	v, _, err := r.newPublisher(Image{}).plan(ctx, true)
	if err != nil || !write {
		return false, err
	}
	a := r.privateArea()
	if err := v.makeArea(ctx, a); err != nil {
		return false, err
	}
	u := &upload{write: func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, "a trial of the store\n")
		return err
	}}
	release, err := r.stage(ctx, r.FS, a, []*upload{u})
	defer release()
	if err != nil {
		return false, err
	}
	v = r.newView()
	if err = v.look(ctx, lineage(u.temp)); err == nil && !v.whole(u.temp, u.id) {
		err = fmt.Errorf("%d of %d bytes arrived", v.seen[u.temp].Size, u.id.size())
	}
	if err == nil {
		err = v.checkArea(a)
	}
	return r.Bucket && v.looksPublic(u.temp), err
}

// Damaged returns the user's archives that are cut short or have lost a block, less those that have been replaced.
// Only a fsys.BlockChecker can tell the latter, and an object store has no blocks.
func (r *Repo) Damaged(ctx context.Context) (damaged []string, err error) {
	inv, err := r.takeInventory(ctx)
	if err != nil {
		return nil, err
	}
	barred := map[area]map[key]bool{}
	var files []string
	for _, layer := range inv.layers {
		if barred[layer.area] == nil {
			barred[layer.area] = inv.barred(layer.area)
		}
		switch {
		case barred[layer.area][layer.id.key()]:
		case inv.whole(layer.path, layer.id):
			files = append(files, layer.path)
		default:
			damaged = append(damaged, layer.path)
		}
	}
	for _, rec := range inv.records {
		if rec.complete {
			files = append(files, rec.archive)
		}
	}
	if checker, ok := r.FS.(fsys.BlockChecker); ok && !r.Bucket {
		files, err = checker.LostBlocks(ctx, files)
		damaged = append(damaged, files...)
	}
	slices.Sort(damaged)
	return damaged, err
}
