package repo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"
)

// WriteError is a failure of an archive's own Write, which no other store would cure.
type WriteError struct{ Err error }

func (e WriteError) Error() string { return e.Err.Error() }

// put streams one archive into its stage, and tells the producer's failure from the store's.
func (r *Repo) put(ctx context.Context, u *upload) error {
	var own error
	err := r.FS.Put(ctx, u.staged(), u.to.mode, func(out io.Writer) error {
		if own == nil {
			counter := &countingWriter{ctx: ctx, out: out}
			produced := u.archive.Write(ctx, counter)
			size, stored := counter.finish()
			if u.size = size; stored != nil || produced == nil {
				return stored
			}
			own = produced
		}
		return errors.New("the archive could not be made")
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
	err   error
}

func (w *countingWriter) Write(p []byte) (n int, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.err = cmp.Or(w.err, w.ctx.Err()); w.err == nil {
		n, w.err = w.out.Write(p)
		w.size += int64(n)
	}
	return n, w.err
}

func (w *countingWriter) finish() (int64, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	err := w.err
	w.err = fs.ErrClosed
	return w.size, err
}
