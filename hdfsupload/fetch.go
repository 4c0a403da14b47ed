package hdfsupload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/wait"
	"sparkship/internal/hint"
)

// settleTime is how long a file must have lain before FsShell's times, which are whole minutes, tell it from a successor.
const settleTime = 5 * time.Minute

// File is a file on a Hadoop file system, outside any store.
type File struct {
	URI string
	// Version changes whenever the content does. It is empty while that cannot be promised.
	Version string

	store *Store
	info  fsys.Info
}

// OpenFile looks at the file that config.URI names, by the same routes as a store. It can be saved until ctx ends.
func OpenFile(ctx context.Context, config Config) (File, error) {
	s, err := Open(ctx, config)
	if err != nil {
		// The URI is not repeated, as it may hold a secret.
		return File{}, hint.Errorf("give one like `hdfs:///envs/etl.tar.gz`, and put credentials in Hadoop's settings", "its URI is not that of a file")
	}
	if _, err := s.targets(ctx); err != nil {
		return File{}, err
	}
	f := File{URI: s.primary.String(), store: s}
	err = s.primary.try(ctx, func(r route) (err error) {
		if f.info, err = r.lookAtRoot(ctx); err == nil && (!r.Slow || time.Since(f.info.ModTime) > settleTime) {
			f.Version = fmt.Sprint(f.info.Size, f.info.ModTime.UnixNano())
		}
		return err
	})
	return f, f.failed(err)
}

func (r route) lookAtRoot(ctx context.Context) (fsys.Info, error) {
	seen, err := r.FS.Look(ctx, []string{r.root})
	switch info, exists := seen[r.root]; {
	case err != nil:
		return info, err
	case !exists:
		return info, fsys.Final(hint.Errorf("check the path with `hadoop fs -ls`", "there is no such file, or `%s` may not see it", r.User))
	case info.Mode.IsDir():
		return info, fsys.Final(hint.Errorf("name an archive", "it is a directory"))
	default:
		return info, nil
	}
}

// Save copies the file to a new one on this host. It fails if the file has changed since it was opened.
func (f File) Save(ctx context.Context, to string) error {
	defer wait.Announce(f.store.config.Log, "the download of `"+f.URI+"`", 0)()
	return f.failed(f.store.primary.try(ctx, func(r route) error {
		out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return fsys.Final(err)
		}
		if err := errors.Join(r.FS.Read(ctx, []string{r.root}, out), out.Close()); err != nil {
			return err
		}
		now, err := r.lookAtRoot(ctx)
		if err == nil && (now.Size != f.info.Size || !now.ModTime.Truncate(time.Minute).Equal(f.info.ModTime.Truncate(time.Minute))) {
			return fsys.Final(hint.Errorf("submit again once it is whole", "it changed while it was read"))
		}
		return err
	}))
}

func (f File) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read `%s`: %w", f.URI, err)
}
