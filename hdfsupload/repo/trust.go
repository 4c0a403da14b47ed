package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"sparkship/hdfsupload/fsys"
	"sparkship/internal/hint"
)

// ErrReadOnly is a root that offers its owner's shared layers, and has no room for the user's own.
var ErrReadOnly = fsys.Final(hint.With(errors.New("only its owner can write to it"), "have its owner set the mode 1777"))

// trashName is a sticky directory at the top of each encryption zone, and the only sign of one that FsShell shows.
const trashName = ".Trash"

func refusal(fix, format string, args ...any) error {
	return fsys.Final(hint.Errorf(fix, format, args...))
}

// aboveRoot returns the paths that checkRoot and obstacle judge by.
func (r *Repo) aboveRoot() []string {
	paths := lineage(r.Root)
	if r.Slow && !r.Bucket {
		for _, dir := range paths {
			paths = append(paths, path.Join(dir, trashName))
		}
	}
	return paths
}

// checkRoot refuses a root in which another ordinary user could swap one folder for another. It judges the directories
// above the root as far as they have been seen, and looks at all of them if the root is not the user's.
func (v view) checkRoot(ctx context.Context) error {
	root, exists := v.seen[v.Root]
	if v.Bucket {
		return nil
	}
	if root.Owner != v.User {
		if err := v.look(ctx, v.aboveRoot()); err != nil {
			return err
		}
	}
	for _, dir := range lineage(v.Root) {
		// Whoever owns the parent, or the whole file system, is an administrator.
		info, parent := v.seen[dir], v.seen[path.Dir(dir)]
		if v.has(dir) && parent.Mode&0o002 != 0 && !slices.Contains([]string{v.User, parent.Owner, v.seen["/"].Owner}, info.Owner) {
			return refusal("have an administrator own it, or choose another place with `--ship-store`",
				"`%s` made `%s` in a directory that any user can write", info.Owner, dir)
		}
	}
	switch {
	case !exists:
		return nil
	case !root.Mode.IsDir():
		return refusal("name a directory with `--ship-store`", "`%s` is not a directory", v.Root)
	case v.OwnRoot:
		return v.checkOwned(v.User, v.Root)
	case root.Mode&0o002 != 0 && root.Mode&fs.ModeSticky == 0:
		return refusal("have its owner set the sticky bit: mode 1777", "any user can replace the folders in `%s`", v.Root)
	}
	return nil
}

// checkOwned makes sure that nobody but owner can have written those of paths that exist.
func (v view) checkOwned(owner string, paths ...string) error {
	for _, p := range paths {
		switch info, exists := v.seen[p]; {
		case !exists || v.Bucket:
		case info.Owner != owner:
			return refusal("have it removed, or choose another place with `--ship-store` or `--ship-cache-dir`",
				"`%s` belongs to `%s`, not to `%s`", p, info.Owner, owner)
		case info.Mode&fs.ModeSymlink != 0:
			return refusal("remove the link", "`%s` is a symbolic link", p)
		case info.Mode&0o022 != 0:
			return refusal("remove it or, if you trust what it holds, run `chmod -R go-w` on it", "other users can write to `%s`", p)
		}
	}
	return nil
}

// checkArea checks an area's directories, and these paths in it.
func (v view) checkArea(a area, paths ...string) error {
	return v.checkOwned(a.Owner, append([]string{a.folder(), a.Dir, a.layers(), a.records()}, paths...)...)
}

// lenders returns the shared areas that the user may take layers from: the user's own, and the root owner's.
func (v view) lenders() []area {
	if v.Bucket || v.NoSharing {
		return nil
	}
	areas := []area{v.sharedArea(v.User)}
	if root, exists := v.seen[v.Root]; exists && root.Owner != v.User {
		areas = append(areas, v.sharedArea(root.Owner))
	}
	return areas
}

// readOnly reports whether the user has no folder in the root, and cannot make one.
func (v view) readOnly() bool {
	root := v.seen[v.Root]
	return len(v.lenders()) > 1 && root.Mode&0o022 == 0 && !root.ACL && !v.has(v.privateArea().folder())
}

// obstacle says why YARN could not read what the user shares, or is "". No existing mode is ever changed.
func (v view) obstacle() string {
	inZone := slices.ContainsFunc(lineage(v.Root), func(dir string) bool { return v.seen[path.Join(dir, trashName)].Mode&fs.ModeSticky != 0 })
	if *v.Encrypted || inZone {
		return "the store is in an encryption zone, which a NodeManager cannot read on its own account"
	}
	a := v.sharedArea(v.User)
	if dir := v.firstClosed(append(lineage(a.layers()), a.records())...); dir != "" {
		return fmt.Sprintf("other users cannot enter `%s`", dir)
	}
	return ""
}

// looksPublic is the rule by which Spark tells YARN that every user may read a file.
func (v view) looksPublic(file string) bool {
	return v.seen[file].Mode&0o004 != 0 && v.firstClosed(lineage(path.Dir(file))...) == ""
}

// firstClosed returns the first of dirs that exists and that other users cannot pass through, or "".
func (v view) firstClosed(dirs ...string) string {
	for _, dir := range dirs {
		if info, exists := v.seen[dir]; exists && info.Mode&0o001 == 0 {
			return dir
		}
	}
	return ""
}

// inheritsModes reports whether a default ACL may override the mode of something made in dir.
func (v view) inheritsModes(dir string) bool {
	return slices.ContainsFunc(lineage(dir), func(p string) bool { return v.seen[p].ACL })
}
