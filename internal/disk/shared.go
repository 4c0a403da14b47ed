package disk

import (
	"iter"
	"os"
	"path/filepath"
)

// Upward yields an absolute directory, and then each one above it.
func Upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := dir; filepath.IsAbs(at) && yield(at) && at != filepath.Dir(at); {
			at = filepath.Dir(at)
		}
	}
}

// IsWorldWritable reports whether any user can add to a directory, as to /tmp.
func IsWorldWritable(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o002 != 0
}

// IsExposed reports whether a search upward from dir passes a world-writable directory.
func IsExposed(dir string) bool {
	for above := range Upward(dir) {
		if IsWorldWritable(above) {
			return true
		}
	}
	return false
}

// Planted reports whether another user has left path in a world-writable directory. The owner of named, a file that
// the user has chosen to run or install, is no such user. named may be "".
func Planted(path, named string) bool {
	info, err := os.Lstat(path)
	if err != nil || Owner(info) == os.Geteuid() || !IsWorldWritable(filepath.Dir(path)) {
		return false
	}
	chosen, err := os.Stat(named)
	return err != nil || Owner(chosen) != Owner(info)
}

// Found reports whether a search may take path: it exists, and is not planted.
func Found(path, named string) bool { return !Planted(path, named) && Exists(path) }
