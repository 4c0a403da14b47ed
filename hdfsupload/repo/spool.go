package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/fsys/local"
	"sparkship/internal/disk"
	"sparkship/internal/lock"
)

// lockSuffix names the file that is locked while the directory beside it is in use.
const lockSuffix = ".lock"

var errNoSpool = errors.New("cannot pack on this host's disk")

// uploadSpooled builds the new part of the area on this host's disk, and sends it in one call.
func (p *publisher) uploadSpooled(ctx context.Context, trees fsys.TreePutter, pt *part, rec record, uploads []*upload) error {
	p.clearSpool()
	spool := area{Dir: path.Join(p.SpoolDir, p.newTempName())}
	_ = os.MkdirAll(p.SpoolDir, privateMode) // If this fails, so does the lock.
	alive, err := lock.Try(spool.Dir+lockSuffix, lock.Exclusive|lock.Create)
	if err == nil {
		defer removeSpool(alive)
		err = os.MkdirAll(spool.layers(), privateMode)
	}
	if err == nil {
		err = p.uploadThrough(ctx, local.FS{}, spool, pt, rec, uploads)
	}
	if errors.As(err, new(*fs.PathError)) && !errors.As(err, new(WriteError)) {
		p.Log.Debug().Err(err).Msg("uploading each layer by itself")
		return errNoSpool
	} else if err != nil {
		return err
	}
	var size int64
	var unfinished []string
	for _, u := range uploads {
		if u.id != "" {
			size, unfinished = size+u.id.size(), append(unfinished, u.pathIn(pt.Area)+fsys.CopyingSuffix)
		}
	}
	if err = trees.PutTrees(ctx, []string{spool.layers(), spool.records()}, size, pt.Area.Dir, pt.Area.mode()); err != nil {
		p.cleanUp(ctx, p.FS, unfinished)
	}
	return err
}

// clearSpool removes what killed submits have left on this host's disk.
func (r *Repo) clearSpool() {
	for _, file := range disk.Glob(r.SpoolDir, "*"+lockSuffix) {
		if abandoned, err := lock.Try(file, lock.Exclusive); err == nil {
			removeSpool(abandoned)
		}
	}
}

func removeSpool(l lock.Lock) {
	if os.RemoveAll(strings.TrimSuffix(l.Path, lockSuffix)) == nil {
		_ = os.Remove(l.Path) // If it stays, clearSpool tries again.
	}
	l.Release()
}
