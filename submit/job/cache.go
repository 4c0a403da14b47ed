package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"regexp"

	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/hint"
)

// openCache finds a cache directory in which no other user can plant an archive or a build. dir is the setting.
func openCache(caller Caller, dir string) (_ string, err error) {
	const fix = "set `--ship-cache-dir` to a directory of your own"
	if caller.spareCache {
		dir = SpareCache()
		err = disk.MakePrivate(dir, os.Lstat)
	} else if dir == "" {
		dir = homeCache(caller.Vars)
		if err = disk.MakePrivate(dir, os.Stat); err == nil {
			return dir, nil
		}
		if errors.Is(err, disk.ErrForeign) {
			caller.Console.Log.Warn().Str("hint", fix).Err(err).Msgf("not using the cache `%s`", dir)
		}
		dir = SpareCache()
		err = disk.MakePrivate(dir, os.Lstat)
	} else if dir, err = filepath.Abs(dir); err == nil {
		if err = disk.MakePrivate(dir, os.Stat); err != nil && canHoldPrivateDir(dir) {
			dir = filepath.Join(dir, filepath.Base(SpareCache()))
			err = disk.MakePrivate(dir, os.Lstat)
		}
	}
	if err != nil {
		return "", hint.Errorf(fix, "cannot use the cache `%s`: %w", dir, err)
	}
	return dir, nil
}

// SpareCache is the cache of a user whose home is missing or full.
func SpareCache() string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("sparkship-%d", os.Geteuid()))
}

// homeCache returns the default place, or "" for a user with no home.
func homeCache(vars environ.Vars) string {
	if xdg := vars.Get("XDG_CACHE_HOME"); filepath.IsAbs(xdg) {
		return filepath.Join(xdg, "sparkship")
	}
	home := vars.Get("HOME")
	if account, err := user.Current(); home == "" && err == nil {
		home = account.HomeDir
	}
	if _, err := os.Stat(home); err != nil || !filepath.IsAbs(home) {
		return ""
	}
	return filepath.Join(home, ".cache", "sparkship")
}

// canHoldPrivateDir recognises a directory like /tmp that a site offers to all its users, and one
// of the user's own that a lax umask has left open to the group.
func canHoldPrivateDir(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return false
	}
	sticky, worldWritable := info.Mode()&fs.ModeSticky != 0, info.Mode()&0o002 != 0
	return disk.Owner(info) == 0 && sticky || disk.Owner(info) == os.Geteuid() && (sticky || !worldWritable)
}

// WithRoom does some work, and does it again with a cache in the temporary directory if a disk or a quota was full.
func WithRoom(caller Caller, work func(Caller) error) error {
	err := work(caller)
	// An installer or an interpreter gives only the system's words.
	if err == nil || !regexp.MustCompile(`(?i)no space left on device|disk quota exceeded`).MatchString(err.Error()) {
		return err
	}
	caller.spareCache = true
	caller.Console.Warn(hint.Errorf("free some room, as `sparkship gc` does, or set `--ship-cache-dir`",
		"out of room, so trying again with a cache in `%s`: %w", os.TempDir(), err))
	return work(caller)
}
