package repo

import (
	"fmt"
	"io/fs"
	"path"
	"slices"

	"sparkship/hdfsupload/fsys"
	"sparkship/internal/hint"
)

func refusal(fix, format string, args ...any) error {
	return fsys.Final(hint.With(fmt.Errorf(format, args...), fix))
}

// checkRoot refuses a root in which any user could swap one folder for another.
func (v view) checkRoot() error {
	root, exists := v.seen[v.Root]
	switch {
	case !exists || v.Bucket:
		return nil
	case !root.Mode.IsDir():
		return refusal("name a directory with `--ship-store`", "`%s` is not a directory", v.Root)
	case v.OwnRoot:
		return v.checkOwned(v.User, v.Root)
	case root.Mode&0o002 != 0 && root.Mode&fs.ModeSticky == 0:
		return refusal("have its owner set the sticky bit: mode 1777",
			"any user can replace the folders in `%s`", v.Root)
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
			return refusal("remove it or, if you trust what it holds, run `chmod -R go-w` on it",
				"other users can write to `%s`", p)
		}
	}
	return nil
}

func (v view) checkArchiveDir(owner, parent string) error {
	return v.checkOwned(owner, path.Dir(parent), parent)
}

func (v view) checkEntry(owner string, e entry) error {
	parent := path.Dir(e.dir)
	return v.checkOwned(owner, path.Dir(parent), parent, e.dir, e.Path)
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

func (v view) open(dirs ...string) bool {
	return v.firstClosed(dirs...) == ""
}

// inheritsModes reports whether a default ACL may override the mode of something made in dir.
func (v view) inheritsModes(dir string) bool {
	return slices.ContainsFunc(append(ancestors(dir), dir), func(p string) bool { return v.seen[p].ACL })
}
