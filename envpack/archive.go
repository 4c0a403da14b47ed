package envpack

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sparkship/envpack/internal/archive"
	"sparkship/envpack/internal/bytecode"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/digest"
	"sparkship/internal/statcache"
)

// A Kind says what an archive holds.
type Kind string

// The kinds.
const (
	Environment Kind = "environment"
	Code        Kind = "code"
	DataKind    Kind = "data"
)

// An Archive knows its digest, and makes its bytes on demand.
type Archive struct {
	Kind Kind
	// Alias is its name beside the job. Path is where data came from.
	Alias, Path string
	// Digest names the content, whatever its path, times, owner and bytecode.
	Digest digest.Digest
	// Size counts bytes before compression, and Entries files, links and directories. Neither counts bytecode.
	Size    int64
	Entries int

	entries []*tree.Entry
	workers int
	// rescan lists the same files again. check, if there is one, must pass before the archive is complete.
	rescan   func(context.Context) ([]*tree.Entry, error)
	check    func(context.Context) error
	bytecode *bytecode.Maker // nil for data
	// Bytecode is chosen once, so that an import on this host between two writes does not change the second.
	choosing sync.Mutex
	pycs     []bytecode.File
}

func newArchive(kind Kind, alias string, entries []*tree.Entry, workers int) *Archive {
	a := &Archive{Kind: kind, Alias: alias, Digest: tree.Digest(entries), Entries: len(entries), entries: entries, workers: workers}
	for _, e := range entries {
		a.Size += e.Size
	}
	return a
}

// Write writes a tar.gz, the same bytes each time. It fails, leaving the stream without an end, if the
// files are no longer those that were scanned. progress may be nil.
func (a *Archive) Write(ctx context.Context, w io.Writer, progress func(done, total int64)) error {
	out, err := archive.NewWriter(ctx, w, a.workers)
	if err != nil {
		return err
	}
	// Bytecode goes last, so that compiling it overlaps with compressing the rest.
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.chooseBytecode(groupCtx) })
	group.Go(func() error { return a.writeEntries(groupCtx, out, progress) })
	if a.check != nil {
		group.Go(func() error { return a.check(groupCtx) })
	}
	if err = group.Wait(); err == nil {
		err = a.writeBytecode(out)
	}
	if err == nil {
		err = a.confirm(ctx)
	}
	if err != nil {
		out.Abort()
		return cmp.Or(ctx.Err(), err)
	}
	return out.Close()
}

// fixedTime is late enough for zip, which cannot hold dates before 1980.
func fixedTime() time.Time { return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) }

func (a *Archive) writeEntries(ctx context.Context, out *archive.Writer, progress func(done, total int64)) (err error) {
	var done int64
	for _, e := range a.entries {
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
						progress(done, a.Size)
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

func (a *Archive) chooseBytecode(ctx context.Context) error {
	a.choosing.Lock()
	defer a.choosing.Unlock()
	if a.bytecode == nil || a.pycs != nil {
		return nil
	}
	pycs, err := a.bytecode.Prepare(ctx, a.entries)
	if err == nil {
		a.pycs = pycs
	}
	return err
}

func (a *Archive) writeBytecode(out *archive.Writer) error {
	made := map[string]bool{}
	for _, pyc := range a.pycs {
		content := a.bytecode.Read(pyc)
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
func (a *Archive) confirm(ctx context.Context) error {
	again, err := a.rescan(ctx)
	if err != nil || tree.Digest(again) == tree.Digest(a.entries) {
		return err
	}
	changed := differing(manifest(a.entries), manifest(again))[0]
	for _, e := range slices.Concat(a.entries, again) {
		if e.Name == changed && e.Source.Path != "" {
			return statcache.Changed(e.Source.Path)
		}
	}
	return statcache.Changed(changed)
}
