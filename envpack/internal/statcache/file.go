package statcache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"sparkship/envpack/internal/fault"
)

// Class is what a file's first bytes say it is.
type Class byte

// The classes.
const (
	Plain Class = iota
	ELF
	Script
)

// File is an ordinary file on this host. Identify fills in all but Path and Stat.
type File struct {
	Path  string
	Stat  Stat
	Hash  [sha256.Size]byte
	Class Class
	// Disguised means that the content was seen to change while size and mtime did not.
	Disguised bool

	identified bool
	notes      string
}

// Open opens the file, unless it is gone or no longer an ordinary file of the same size.
func (f *File) Open() (*os.File, error) {
	// Opened by hand, as os.Open would spend several system calls on offering it to the poller.
	fd, err := unix.Open(f.Path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Changed(f.Path)
	}
	if err != nil {
		return nil, fault.Unreadable(f.Path, err)
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || !FromUnix(&st).IsRegular() || st.Size != f.Stat.Size {
		_ = unix.Close(fd)
		return nil, fault.Changed(f.Path)
	}
	return os.NewFile(uintptr(fd), f.Path), nil
}

var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// Drain hands all of r to consume, piece by piece, and returns its hash and size.
func Drain(ctx context.Context, r io.Reader, consume func([]byte) error) (sum [sha256.Size]byte, size int64, err error) {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	hash := sha256.New()
	for ctx.Err() == nil {
		n, readErr := r.Read(buffer[:])
		if n > 0 {
			size += int64(n)
			hash.Write(buffer[:n])
			if err := consume(buffer[:n]); err != nil {
				return sum, size, err
			}
		}
		if errors.Is(readErr, io.EOF) {
			hash.Sum(sum[:0])
			return sum, size, nil
		}
		if readErr != nil {
			return sum, size, fault.Unreadable(pathOf(readErr), readErr)
		}
	}
	return sum, size, ctx.Err()
}

func pathOf(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Path
	}
	return "a file"
}

func (f *File) hash(ctx context.Context, advance func(int)) error {
	file, err := f.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	first := true
	sum, size, err := Drain(ctx, io.NewSectionReader(file, 0, f.Stat.Size), func(piece []byte) error {
		if first {
			f.Class, first = classify(piece), false
		}
		advance(len(piece))
		return nil
	})
	if err == nil && size != f.Stat.Size {
		return fault.Changed(f.Path)
	}
	f.Hash = sum
	return err
}

func classify(head []byte) Class {
	switch {
	case bytes.HasPrefix(head, []byte("\x7fELF")):
		return ELF
	case bytes.HasPrefix(head, []byte("#!")):
		return Script
	}
	return Plain
}
