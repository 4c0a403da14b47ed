package repo

import (
	"context"
	"maps"
	"path"
	"slices"
)

// inventory returns all that is in the user's folders: the digests' directories and the temporary ones.
func (r *Repo) inventory(ctx context.Context) (entries []entry, temps []Item, err error) {
	shelves := r.shelves(r.User)
	paths := []string{r.Root}
	for _, shelf := range shelves {
		paths = append(paths, path.Dir(shelf), shelf)
	}
	seen, err := r.FS.Look(ctx, paths, shelves)
	if err != nil {
		return nil, nil, err
	}
	v := view{r, seen}
	var dirs []string
	for _, shelf := range shelves {
		if err := v.checkShelf(r.User, shelf); err != nil {
			return nil, nil, err
		}
		for name, info := range seen.Children(shelf) {
			if info.Mode.IsDir() && (IsDigest(name) || isTemp(name)) {
				dirs = append(dirs, path.Join(shelf, name))
			}
		}
	}
	if len(dirs) == 0 {
		return nil, nil, nil
	}
	slices.Sort(dirs)
	contents, err := r.FS.Look(ctx, nil, append(slices.Clone(dirs), r.Root))
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(seen, contents)

	for _, dir := range dirs {
		if name := path.Base(dir); IsDigest(name) {
			entries = append(entries, v.entry(dir, name))
		}
	}
	// A temporary directory may also lie inside a published one, where the shell's rename puts the loser of a race.
	for _, dir := range slices.Sorted(maps.Keys(seen)) {
		info, parent := seen[dir], path.Dir(dir)
		if info.Mode.IsDir() && isTemp(path.Base(dir)) && (slices.Contains(dirs, dir) || slices.Contains(dirs, parent)) {
			temp := Item{Path: dir, Created: info.ModTime, LastUsed: info.ModTime}
			for _, child := range seen.Children(dir) {
				temp.Size += child.Size
			}
			temps = append(temps, temp)
		}
	}
	return entries, temps, nil
}

// List returns the user's whole archives.
func (r *Repo) List(ctx context.Context) (items []Item, err error) {
	entries, _, err := r.inventory(ctx)
	for _, e := range entries {
		if e.whole {
			items = append(items, e.Item)
		}
	}
	return items, err
}
