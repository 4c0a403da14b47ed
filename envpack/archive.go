package envpack

import (
	"cmp"
	"context"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"sparkship/envpack/assembly"
	"sparkship/envpack/internal/archive"
	"sparkship/envpack/internal/bytecode"
	"sparkship/envpack/internal/project"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/digest"
)

// A Kind says what an archive holds.
type Kind = assembly.Kind

// The kinds.
const (
	Launcher     = assembly.Launcher
	Environment  = assembly.Environment
	Code         = assembly.Code
	DataKind     = assembly.Data
	ManifestKind = assembly.ManifestKind
)

// An Archive is a layer that makes its bytes on demand. Its digest names the content, whatever its path, times and owner.
type Archive struct {
	assembly.Layer
	// Path is where data came from.
	Path string
	// Secret marks data that holds a credential, which `include` sent.
	Secret bool
	// Entries counts files, links and empty directories.
	Entries int

	// ready, if set, makes the bytes, and the fields below are not.
	ready func(context.Context, io.Writer) error

	image   *Image
	entries []*tree.Entry
	// Bytecode is chosen once, so that an import on this host between two writes does not change the second.
	choosing sync.Mutex
	pycs     []*bytecode.File
}

// newArchive gives the archive an alias that only its content decides.
func (im *Image) newArchive(kind Kind, entries []*tree.Entry) *Archive {
	a := &Archive{image: im, entries: entries, Entries: len(entries)}
	a.Kind, a.Digest = kind, tree.Digest(entries)
	for _, e := range entries {
		if e.Kind != tree.Dir {
			a.Files, a.Size = a.Files+1, a.Size+e.Size
		}
	}
	if kind == Environment {
		return a.salted(im.bytecode.Tag + im.bytecode.Magic) // The same modules have other bytecode under another Python.
	}
	return a.named(layerAlias(a.Digest))
}

// ReadyArchive returns a layer that no scan has made. write produces its tar.gz.
func ReadyArchive(layer assembly.Layer, path string, write func(context.Context, io.Writer) error) *Archive {
	return &Archive{Layer: layer, Path: path, Entries: layer.Files, ready: write}
}

func layerAlias(d digest.Digest) string { return "sparkship_" + d.Short() }

func (a *Archive) named(alias string) *Archive {
	a.Alias = alias
	return a
}

// salted tells the archive from another that has the same entries.
func (a *Archive) salted(salt string) *Archive {
	a.Digest = digest.Of([]byte(a.Digest.String() + "#" + salt))
	return a.named(layerAlias(a.Digest))
}

// Write writes a tar.gz, the same bytes each time. It fails, leaving the stream without an end, if the files are no
// longer those that were scanned. An image's archives may all be written at once: they share its threads and buffers,
// and its checks run once. progress may be nil.
func (a *Archive) Write(ctx context.Context, w io.Writer, progress func(done, total int64)) error {
	if a.ready != nil {
		return a.ready(ctx, w)
	}
	out := archive.NewWriter(ctx, w, a.image.budget)
	// Bytecode goes last, so that compiling it overlaps with compressing the rest.
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.chooseBytecode(groupCtx) })
	group.Go(func() error {
		defer out.Pause()
		return a.writeEntries(groupCtx, out, progress)
	})
	if a.Kind == Environment || a.Kind == ManifestKind {
		group.Go(func() error { return a.image.checked.do(groupCtx, a.image.selfCheckIfNew) })
	}
	err := group.Wait()
	if err == nil {
		err = a.writeBytecode(out)
	}
	if err == nil {
		err = a.confirm(ctx)
	}
	if err != nil {
		if out.Abort(); a.Kind == Code {
			err = project.Busy(err)
		}
		return cmp.Or(ctx.Err(), err)
	}
	return out.Close()
}

func (a *Archive) writeEntries(ctx context.Context, out *archive.Writer, progress func(done, total int64)) (err error) {
	var done int64
	for _, e := range a.entries {
		modTime := archive.FixedTime()
		if bytecode.IsModule(e) {
			modTime = bytecode.ModTime(e)
		}
		switch e.Kind {
		case tree.Dir:
			err = out.Dir(e.Name)
		case tree.Link:
			err = out.Link(e.Name, e.Target)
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

// chooseBytecode leaves the code's layers without, since a node can write to its copy of them.
func (a *Archive) chooseBytecode(ctx context.Context) error {
	a.choosing.Lock()
	defer a.choosing.Unlock()
	if a.Kind != Environment || a.pycs != nil {
		return nil
	}
	pycs, err := a.image.bytecode.Prepare(ctx, a.entries)
	if err == nil {
		a.pycs = pycs
	}
	return err
}

func (a *Archive) writeBytecode(out *archive.Writer) error {
	var buffer []byte
	for _, pyc := range a.pycs {
		content := a.image.bytecode.Read(pyc, &buffer)
		if content == nil {
			continue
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
