package inputs

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sparkship/internal/statcache"
)

// In a tree, a larger file is data: it counts as changed when it is touched, and is never read.
const largeFile = 4 << 20

// content digests the files at or under root. It reads only those whose stat data has changed since last time.
func content(ctx context.Context, hashes *statcache.Cache, root string, files []*statcache.File) (string, error) {
	readable := slices.DeleteFunc(slices.Clone(files), func(f *statcache.File) bool {
		return f.Path != root && (f.Stat.Size > largeFile || f.Stat.Mode&0o444 != 0o444 && unix.Access(f.Path, unix.R_OK) != nil)
	})
	switch err := hashes.Identify(ctx, readable, nil); {
	case errors.Is(err, statcache.ErrChanged):
		return rand.Text(), nil // equal to no other state
	case err != nil:
		return "", err
	}
	_ = hashes.Save() // a cache that cannot be written costs only time
	sum := sha256.New()
	for _, f := range files {
		if name := strings.TrimPrefix(f.Path, root); f.Hash == [sha256.Size]byte{} {
			_, _ = fmt.Fprintln(sum, name, f.Stat)
		} else {
			_, _ = fmt.Fprintln(sum, name, name != "" && f.Stat.Mode&0o100 != 0, hex.EncodeToString(f.Hash[:]))
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// Interruptible returns a reader that fails once ctx has ended.
func Interruptible(ctx context.Context, r io.Reader) io.Reader { return interruptible{ctx, r} }

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(p)
}
