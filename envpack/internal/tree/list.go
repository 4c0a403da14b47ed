package tree

import (
	"errors"
	"io/fs"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"sparkship/internal/statcache"
)

// ErrTooMany is List's error for a directory that is over its limit.
var ErrTooMany = errors.New("too many entries")

// List returns a directory's files, links and directories under their base names, sorted.
func List(dir string, limit int) ([]Entry, error) {
	return list(dir, limit, func(*Entry) bool { return true })
}

var scratch = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// list asks wanted about each entry, which then has only its name and path. One that has gone meanwhile is passed over.
func list(dir string, limit int, wanted func(*Entry) bool) ([]Entry, error) {
	buffer := scratch.Get().(*[32 << 10]byte)
	defer scratch.Put(buffer)
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	bases, err := readNames(fd, limit, buffer[:])
	entries := make([]Entry, 0, len(bases))
	for _, base := range bases {
		path := join(dir, base)
		entries = append(entries, Entry{Name: path[len(path)-len(base):], Source: statcache.File{Path: path}})
		e := &entries[len(entries)-1]
		if wanted(e) {
			if err := e.describe(fd, base, buffer[:]); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		if e.Kind == removed {
			entries = entries[:len(entries)-1]
		}
	}
	return entries, err
}

func readNames(fd, limit int, buffer []byte) ([]string, error) {
	var bases []string
	for len(bases) <= limit {
		n, err := unix.Getdents(fd, buffer)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return nil, err
		case n == 0:
			slices.Sort(bases)
			return bases, nil
		}
		_, _, bases = unix.ParseDirent(buffer[:n], -1, bases)
	}
	return nil, ErrTooMany
}

// describe leaves a socket, a pipe or a device without a kind.
func (e *Entry) describe(dirfd int, base string, buffer []byte) error {
	var st unix.Stat_t
	err := unix.Fstatat(dirfd, base, &st, unix.AT_SYMLINK_NOFOLLOW)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(dirfd, base, &st, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return err
	}
	e.Source.Stat = statcache.FromUnix(&st)
	switch stat := e.Source.Stat; {
	case stat.IsDir():
		e.Kind = Dir
	case stat.IsRegular():
		e.Kind, e.Exec = File, stat.Mode&0o111 != 0
	case stat.IsLink():
		n, err := unix.Readlinkat(dirfd, base, buffer)
		if err != nil {
			return err
		}
		e.Kind, e.Target = Link, string(buffer[:n])
	}
	return nil
}
