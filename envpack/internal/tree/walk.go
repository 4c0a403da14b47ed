package tree

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"sparkship/envpack/fault"
	"sparkship/envpack/internal/marks"
	"sparkship/internal/statcache"
)

const (
	maxEntries = 2_000_000
	maxBytes   = 64 << 30
)

// charge counts what has been found under source against the limits.
func (t *Tree) charge(source string, entries int, bytes int64) error {
	if t.count.Add(int64(entries)) > maxEntries {
		return fault.New(fault.TooMuch, "too much to pack: more than 2 million entries, reached at `%s`", source)
	}
	if t.bytes.Add(bytes) > maxBytes {
		return fault.New(fault.TooMuch, "too much to pack: more than 64 GiB, reached at `%s`", source)
	}
	return nil
}

// listing is one directory's entries, sorted, and the listings of the directories among them.
type listing struct {
	dir     string // under the mount
	entries []Entry
	below   []*listing
}

// walk reads a mount's directories in parallel.
func (t *Tree) walk(ctx context.Context, m Mount) error {
	group, ctx := errgroup.WithContext(ctx)
	// More walkers than workers, because on NFS they mostly wait.
	group.SetLimit(2 * t.Workers)
	var visit func(*listing) error
	visit = func(l *listing) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.list(m, l); err != nil {
			return err
		}
		for _, next := range l.below {
			if !group.TryGo(func() error { return visit(next) }) {
				if err := visit(next); err != nil {
					return err
				}
			}
		}
		return nil
	}
	var top listing
	group.Go(func() error { return visit(&top) })
	if err := group.Wait(); err != nil {
		return err
	}
	// One map of the final size costs less than growing it step by step.
	if found := int(t.count.Load()); found > 2*len(t.byName) {
		roomy := make(map[string]*Entry, found+found/8)
		maps.Copy(roomy, t.byName)
		t.byName = roomy
	}
	t.gather(&top)
	return nil
}

func (t *Tree) gather(l *listing) {
	for i := range l.entries {
		if e := &l.entries[i]; t.insert(e) && e.Kind == Link {
			t.links = append(t.links, e)
		}
	}
	for _, next := range l.below {
		t.gather(next)
	}
}

var scratch = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (t *Tree) list(m Mount, l *listing) error {
	source, name := join(m.Source, l.dir), join(m.Name, l.dir)
	buffer := scratch.Get().(*[32 << 10]byte)
	defer scratch.Put(buffer)
	fd, err := unix.Open(source, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return vanishedOrUnreadable(source, err)
	}
	defer unix.Close(fd)
	bases, err := t.readNames(fd, source, buffer[:])
	if err != nil {
		return err
	}
	if m.Own && !t.Data && l.dir != "" && slices.ContainsFunc(bases, marks.IsEnvironmentMark) {
		return nil // an environment kept among the sources
	}

	l.entries = make([]Entry, 0, len(bases))
	var bytes int64
	for _, base := range bases {
		e := Entry{Name: join(name, base), Source: statcache.File{Path: join(source, base)}, Own: m.Own}
		if strings.HasSuffix(e.Source.Path, e.Name) {
			e.Name = e.Source.Path[len(e.Source.Path)-len(e.Name):] // The two then share their bytes.
		}
		if t.leavesOut(m, l.dir, base) || t.Exclude.Match(e.Name, e.Source.Path) {
			continue
		}
		if err := e.describe(fd, base, buffer[:]); err != nil {
			return vanishedOrUnreadable(e.Source.Path, err)
		}
		switch e.Kind {
		case Dir:
			l.below = append(l.below, &listing{dir: join(l.dir, base)})
		case File:
			bytes += e.Source.Stat.Size
		case removed:
			continue
		}
		l.entries = append(l.entries, e)
	}
	return t.charge(source, 0, bytes)
}

func (t *Tree) readNames(fd int, source string, buffer []byte) ([]string, error) {
	var bases []string
	for {
		n, err := unix.Getdents(fd, buffer)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return nil, vanishedOrUnreadable(source, err)
		case n == 0:
			slices.Sort(bases)
			return bases, nil
		}
		var count int
		_, count, bases = unix.ParseDirent(buffer[:n], -1, bases)
		if err := t.charge(source, count, 0); err != nil {
			return nil, err
		}
	}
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

func vanishedOrUnreadable(source string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return statcache.Changed(source)
	}
	return statcache.Unreadable(source, err)
}
