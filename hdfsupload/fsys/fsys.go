// Package fsys is what the store needs from a file system. Its sub-packages are the three routes to one.
package fsys

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

// FS takes absolute, clean paths, and many at once, because on one route each call starts a JVM.
// Every call ends in bounded time.
type FS interface {
	// Look describes each of paths and then the children of each of dirs. What is missing or forbidden is left out.
	Look(ctx context.Context, paths, dirs []string) (Listing, error)
	// Mkdir makes dir and its missing parents, all with that mode.
	Mkdir(ctx context.Context, dir string, mode fs.FileMode) error
	// Put writes a new file, closed when it returns. Its mode is dirMode less the x bits. A missing parent gets
	// either dirMode or the mode of the directory above it. write may be called again after a failure.
	Put(ctx context.Context, file string, dirMode fs.FileMode, write func(io.Writer) error) error
	// Touch makes empty private files in directories that exist, or sets their time to now.
	Touch(ctx context.Context, files []string) error
	Chmod(ctx context.Context, paths []string, mode fs.FileMode) error
	// Rename moves a directory atomically. If the target holds anything, it fails or lands inside the target.
	Rename(ctx context.Context, from, to string) error
	// Remove deletes each tree atomically. A missing one is no error.
	Remove(ctx context.Context, paths []string) error
	// Closed reports whether no writer has the file open, as far as the route can tell, and evicts any that has.
	Closed(ctx context.Context, file string) (bool, error)
}

// Info describes a file or a directory.
type Info struct {
	Mode    fs.FileMode
	Owner   string
	Size    int64
	ModTime time.Time
	// ACL says that new children may inherit a mode other than the one asked for.
	ACL bool
}

// Listing is what Look saw, by path.
type Listing map[string]Info

// FileMode returns the mode of the files that belong in directories of dirMode.
func FileMode(dirMode fs.FileMode) fs.FileMode {
	return dirMode &^ 0o111
}

// TempPrefix starts the name of every directory that is on its way in or out.
const TempPrefix = "tmp-"

type final struct{ error }

func (f final) Unwrap() error { return f.error }

// Final marks an error that any other route to the same server would meet as well.
func Final(err error) error {
	return final{err}
}

// IsFinal reports whether err was marked by Final.
func IsFinal(err error) bool {
	return errors.As(err, new(final))
}
