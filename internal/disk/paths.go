package disk

import (
	"path/filepath"
	"strings"
)

// Absolute returns the clean path that name has for a process that works in dir.
func Absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// Below returns the part of path that lies under dir, which is "" for dir itself. The empty dir holds every name.
func Below(dir, path string) (string, bool) {
	rest, ok := strings.CutPrefix(path, dir)
	if !ok || dir == "" || dir == "/" || rest == "" {
		return rest, ok
	}
	return strings.CutPrefix(rest, "/")
}

// Within reports whether path is dir or lies under it.
func Within(dir, path string) bool {
	_, ok := Below(dir, path)
	return ok
}
