package repo

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"sync"

	"sparkship/hdfsupload/fsys"
)

// WriteError is a failure of a layer's own Write, which no other store would cure.
type WriteError struct{ Err error }

func (e WriteError) Error() string { return e.Err.Error() }

// put streams one upload to its temporary name, and tells the producer's failure from the store's.
func put(ctx context.Context, target fsys.FS, u *upload, dirMode fs.FileMode) error {
	if ctx.Err() != nil {
		u.temp = ""
		return ctx.Err()
	}
	var own error
	err := target.Put(ctx, u.temp, dirMode, func(out io.Writer) error {
		if own == nil {
			counter := &countingWriter{ctx: ctx, out: out}
			produced := u.write(ctx, counter)
			stored := counter.finish()
			if u.id = newCopyID(u.digest, counter.sum, counter.size); stored != nil || produced == nil {
				return stored
			}
			own = produced
		}
		return errors.New("the layer could not be made")
	})
	if own != nil {
		return WriteError{own}
	}
	return err
}

// countingWriter remembers the store's first error, which a producer may drop or wrap. A parallel compressor may
// write from its own goroutine even after the producer has given up.
type countingWriter struct {
	ctx   context.Context
	out   io.Writer
	mutex sync.Mutex
	size  int64
	sum   uint32
	err   error
}

func (w *countingWriter) Write(p []byte) (n int, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.err = cmp.Or(w.err, w.ctx.Err()); w.err == nil {
		n, w.err = w.out.Write(p)
		w.size, w.sum = w.size+int64(n), crc32.Update(w.sum, crc32.IEEETable, p[:n])
	}
	return n, w.err
}

func (w *countingWriter) finish() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	err := w.err
	w.err = fs.ErrClosed
	return err
}
