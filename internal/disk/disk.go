// Package disk answers small questions about this host's files.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Exists follows links.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// FirstExisting returns the first of paths that exists, or "".
func FirstExisting(paths ...string) string {
	if at := slices.IndexFunc(paths, Exists); at >= 0 {
		return paths[at]
	}
	return ""
}

// IsProgram reports whether path is a file that we may execute.
func IsProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil
}

// SameFile reports whether two paths exist and lead to one file.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Resolved follows the links in a path that exists, and leaves any other as it is.
func Resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Glob returns the paths under dir that match pattern. Unlike filepath.Glob, it reads nothing in dir as a pattern.
func Glob(dir, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range paths {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

// Owner returns the id of the user that a file belongs to.
func Owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// ErrForeign is MakePrivate's error for a directory in which someone else could plant a file.
var ErrForeign = errors.New("another user owns it or can write to it")

// MakePrivate creates dir if it is missing, and checks that only this user can change it. stat is os.Lstat where
// others could have left a link in its place, and otherwise os.Stat.
func MakePrivate(dir string, stat func(string) (fs.FileInfo, error)) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := stat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || Owner(info) != os.Geteuid() || info.Mode()&0o022 != 0 {
		return ErrForeign
	}
	return unix.Access(dir, unix.W_OK)
}

// Head returns the first size bytes of a file, or nothing if it cannot be read.
func Head(path string, size int) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, int64(size)))
	return string(head)
}

// Size adds up the ordinary files under dir, as far as they can be seen.
func Size(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
