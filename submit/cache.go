package submit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"sparkship/submit/console"
)

var errForeign = errors.New("another user owns it or can write to it")

// openCache finds a cache directory in which no other user can plant an archive or a build.
func (j *job) openCache() (err error) {
	const hint = "set `--ship-cache-dir` to a directory of your own"
	personal := fmt.Sprintf("sparkship-%d", os.Geteuid())
	dir := j.settings.CacheDir
	if dir == "" {
		dir = j.homeCache()
		if err = makePrivate(dir, os.Stat); err == nil {
			j.cacheDir = dir
			return nil
		}
		if errors.Is(err, errForeign) {
			j.console.Log.Warn().Str("hint", hint).Err(err).Msgf("not using the cache `%s`", dir)
		}
		dir = filepath.Join(os.TempDir(), personal)
		err = makePrivate(dir, os.Lstat)
	} else if dir, err = filepath.Abs(dir); err == nil {
		if err = makePrivate(dir, os.Stat); err != nil && isCommonGround(dir) {
			dir = filepath.Join(dir, personal)
			err = makePrivate(dir, os.Lstat)
		}
	}
	if err != nil {
		return console.Problemf(hint, "cannot use the cache `%s`: %w", dir, err)
	}
	j.cacheDir = dir
	return nil
}

// homeCache returns the default place, or "" for a user with no home.
func (j *job) homeCache() string {
	if xdg := j.vars.Get("XDG_CACHE_HOME"); filepath.IsAbs(xdg) {
		return filepath.Join(xdg, "sparkship")
	}
	home := j.vars.Get("HOME")
	if account, err := user.Current(); home == "" && err == nil {
		home = account.HomeDir
	}
	if _, err := os.Stat(home); err != nil || !filepath.IsAbs(home) {
		return ""
	}
	return filepath.Join(home, ".cache", "sparkship")
}

func makePrivate(dir string, stat func(string) (fs.FileInfo, error)) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := stat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || owner(info) != os.Geteuid() || info.Mode()&0o022 != 0 {
		return errForeign
	}
	return unix.Access(dir, unix.W_OK)
}

// isCommonGround recognises a directory like /tmp that a site offers to all its users, and one
// of the user's own that a lax umask has left open to the group.
func isCommonGround(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return false
	}
	sticky, worldWritable := info.Mode()&fs.ModeSticky != 0, info.Mode()&0o002 != 0
	return owner(info) == 0 && sticky || owner(info) == os.Geteuid() && (sticky || !worldWritable)
}

func owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
