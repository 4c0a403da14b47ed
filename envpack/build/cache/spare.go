package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"sparkship/envpack/build/tool"
	"sparkship/internal/disk"
)

// The spare is where builds are made while the cache is full or broken: in the user's own directory among the
// temporary files. Each cache has its own.

func spareParent() string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("sparkship-%d", os.Geteuid()))
}

func (c *Cache) spare() string { return filepath.Join(spareParent(), "spare", nameOf(c.root)) }

// roots lists the places that hold builds. Another user may have made the spare's parent, and then it is none.
func (c *Cache) roots() []string {
	if disk.Exists(c.spare()) && disk.MakePrivate(spareParent(), os.Lstat) == nil {
		return []string{c.root, c.spare()}
	}
	return []string{c.root}
}

// isTrouble reports whether err is the fault of our cache or an installer's, rather than of the source.
func (c *Cache) isTrouble(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && (disk.Within(c.root, failed.Path) || disk.Within(failed.Path, c.root)) || tool.Said(err, "Failed to initialize cache") ||
		errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || tool.Said(err, "No space left on device", "Disk quota exceeded")
}
