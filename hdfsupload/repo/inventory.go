package repo

import (
	"context"
	"maps"
	"path"
	"slices"
)

// batchSize keeps a command line, and the number of open locks, small however full the store is.
const batchSize = 256

// inventory returns all that is in the user's folders: the digests' directories and the temporary ones.
func (r *Repo) inventory(ctx context.Context) (entries []entry, temps []Item, err error) {
	parents := r.archiveDirs(r.User)
	paths := []string{r.Root}
	for _, parent := range parents {
		paths = append(paths, path.Dir(parent), parent)
	}
	v, err := r.look(ctx, paths, parents)
	if err != nil {
		return nil, nil, err
	}
	var dirs []string
	for _, parent := range parents {
		if err := v.checkArchiveDir(r.User, parent); err != nil {
			return nil, nil, err
		}
		for name, info := range v.children(parent) {
			if info.Mode.IsDir() && (IsDigest(name) || isTemp(name)) {
				dirs = append(dirs, path.Join(parent, name))
			}
		}
	}
	if len(dirs) == 0 {
		return nil, nil, nil
	}
	slices.Sort(dirs)
	for batch := range slices.Chunk(append([]string{r.Root}, dirs...), batchSize) {
		contents, err := r.FS.Look(ctx, nil, batch)
		if err != nil {
			return nil, nil, err
		}
		maps.Copy(v.seen, contents)
	}

	v = r.viewOf(v.seen)
	for _, dir := range dirs {
		if isTemp(path.Base(dir)) {
			temps = append(temps, v.temp(dir))
			continue
		}
		entries = append(entries, v.entry(dir, path.Base(dir)))
		// This is where the shell's rename puts the loser of a race.
		for name := range v.children(dir) {
			if isTemp(name) {
				temps = append(temps, v.temp(path.Join(dir, name)))
			}
		}
	}
	return entries, temps, nil
}

func (v view) temp(dir string) Item {
	temp := Item{Path: dir, Created: v.seen[dir].ModTime, LastUsed: v.seen[dir].ModTime}
	for _, child := range v.children(dir) {
		temp.Size += child.Size
	}
	return temp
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
