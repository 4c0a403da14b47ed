package envpack

import (
	"cmp"
	"context"
	"encoding/hex"
	"io"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sparkship/envpack/internal/archive"
	"sparkship/envpack/internal/bytecode"
	"sparkship/envpack/internal/fault"
	"sparkship/envpack/internal/tree"
)

// Digest names the content of an archive.
type Digest [32]byte

// String returns 64 hex digits.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Snapshot is an archive that knows its digest and makes its bytes on demand.
type Snapshot struct {
	entries []*tree.Entry
	digest  Digest
	size    int64
	workers int
	rescan  func(context.Context) (*Snapshot, error)

	bytecode *bytecode.Maker // nil for data
	// Bytecode is chosen once, so that an import on this host between two writes does not change the second.
	choosing sync.Mutex
	pycs     []bytecode.File
}

func newSnapshot(entries []*tree.Entry, workers int, rescan func(context.Context) (*Snapshot, error)) *Snapshot {
	s := &Snapshot{entries: entries, digest: tree.Digest(entries), workers: workers, rescan: rescan}
	for _, e := range entries {
		s.size += e.Size
	}
	return s
}

// Digest names the snapshot's content, whatever its path, times, owner and bytecode.
func (s *Snapshot) Digest() Digest { return s.digest }

// Size is the number of bytes before compression, bytecode aside.
func (s *Snapshot) Size() int64 { return s.size }

// Entries counts files, links and directories, bytecode aside.
func (s *Snapshot) Entries() int { return len(s.entries) }

// WriteArchive writes a tar.gz, the same bytes each time. It fails, leaving the stream without an end, if the
// files are no longer those that were scanned. progress may be nil.
func (s *Snapshot) WriteArchive(ctx context.Context, w io.Writer, progress func(done, total int64)) error {
	out, err := archive.NewWriter(ctx, w, s.workers)
	if err != nil {
		return err
	}
	// Bytecode goes last, so that compiling it overlaps with compressing the rest.
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.chooseBytecode(groupCtx) })
	group.Go(func() error { return s.writeEntries(groupCtx, out, progress) })
	if err = group.Wait(); err == nil {
		err = s.writeBytecode(out)
	}
	if err == nil {
		err = s.confirm(ctx)
	}
	if err != nil {
		out.Abort()
		return cmp.Or(ctx.Err(), err)
	}
	return out.Close()
}

// fixedTime is late enough for zip, which cannot hold dates before 1980.
func fixedTime() time.Time { return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) }

func (s *Snapshot) writeEntries(ctx context.Context, out *archive.Writer, progress func(done, total int64)) (err error) {
	var done int64
	for _, e := range s.entries {
		modTime := fixedTime()
		if bytecode.IsModule(e) {
			modTime = bytecode.ModTime(e)
		}
		switch e.Kind {
		case tree.Dir:
			err = out.Dir(e.Name, modTime)
		case tree.Link:
			err = out.Link(e.Name, e.Target, modTime)
		case tree.File:
			err = out.File(e.Name, e.Exec, e.Size, modTime, func(w io.Writer) error {
				return e.Copy(ctx, func(piece []byte) error {
					n, err := w.Write(piece)
					if done += int64(n); progress != nil {
						progress(done, s.size)
					}
					return err
				})
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) chooseBytecode(ctx context.Context) error {
	s.choosing.Lock()
	defer s.choosing.Unlock()
	if s.bytecode == nil || s.pycs != nil {
		return nil
	}
	pycs, err := s.bytecode.Prepare(ctx, s.entries)
	if err == nil {
		s.pycs = pycs
	}
	return err
}

func (s *Snapshot) writeBytecode(out *archive.Writer) error {
	made := map[string]bool{}
	for _, pyc := range s.pycs {
		content := s.bytecode.Read(pyc)
		if content == nil {
			continue
		}
		if dir := path.Dir(pyc.Name); !made[dir] {
			made[dir] = true
			if err := out.Dir(dir, fixedTime()); err != nil {
				return err
			}
		}
		err := out.File(pyc.Name, false, int64(len(content)), pyc.ModTime(), func(w io.Writer) error {
			_, err := w.Write(content)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// confirm scans again, to catch an install that was under way: files that appeared, or changed after they were copied.
func (s *Snapshot) confirm(ctx context.Context) error {
	again, err := s.rescan(ctx)
	if err != nil || again.digest == s.digest {
		return err
	}
	changed := differing(manifest(s.entries), manifest(again.entries))[0]
	for _, e := range slices.Concat(s.entries, again.entries) {
		if e.Name == changed && e.Source.Path != "" {
			return fault.Changed(e.Source.Path)
		}
	}
	return fault.Changed(changed)
}
