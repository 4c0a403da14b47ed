// Package inputs records what a build has read, and tells cheaply whether it has changed since.
package inputs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"sparkship/envpack/host"
	"sparkship/envpack/internal/ignore"
	"sparkship/internal/digest"
	"sparkship/internal/disk"
	"sparkship/internal/redact"
	"sparkship/internal/statcache"
)

// Kind says which changes to a path count.
type Kind string

const (
	// File is a file's content. That it is missing counts too, as for every kind.
	File Kind = "file"
	// Text is a text file's content, less the credentials in its URLs.
	Text Kind = "text"
	// Declaration is what a pyproject.toml says of dependencies.
	Declaration Kind = "declaration"
	// Place is where a path leads, through any links.
	Place Kind = "place"
	// Program is the size and time of an interpreter, which is too large to read on each submit.
	Program Kind = "program"
	// Source is a source tree, less environments, caches and logs.
	Source Kind = "source"
	// Repository is Source, except that it does not enter links to directories, which often lead to data.
	Repository Kind = "repository"
	// Commit is what is checked out in the repository around a directory.
	Commit Kind = "commit"
	// Installed is a directory of installed packages, less bytecode.
	Installed Kind = "installed"
	// Entries is the names of what lies directly in a directory.
	Entries Kind = "entries"
	// Packages is the names and versions of what is installed in a directory.
	Packages Kind = "packages"
	// Subpackages is the names of the packages directly in a source directory.
	Subpackages Kind = "subpackages"
	// native is the files of a source tree that hold code for a compiler.
	native Kind = "native"
)

const (
	absent = "absent"
	// Unknown is the digest of an input that was read before it was watched. It equals no state.
	Unknown = "unknown"
)

// Input is a path as a build found it.
type Input struct {
	Kind         Kind
	Path, Digest string
	// Package is the directory of the one local package that it bears on, or "" if it bears on the whole build.
	Package string `json:",omitempty"`
}

// Digester digests inputs, and remembers the hashes of their files.
type Digester struct{ Host host.Host }

// Digest names the present state of path.
func (d *Digester) Digest(ctx context.Context, kind Kind, path string) (string, error) {
	stat, err := statcache.Of(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return absent, nil
	case err != nil:
		return "", statcache.Unreadable(path, err)
	case kind == Place:
		return disk.Resolved(path), nil
	case kind == Commit:
		return "commit " + ignore.Head(path), nil
	case kind == Program:
		return fmt.Sprint(stat.Size, stat.Mtime), nil
	case !stat.IsDir() && !stat.IsRegular():
		return "", fmt.Errorf("`%s` is not a regular file", path)
	case kind == Text || kind == Declaration:
		text, err := ReadText(path)
		if kind == Declaration {
			text = declaration(text)
		}
		return digest.Of([]byte(redact.Unsigned(text))).String(), err
	case stat.IsDir() && (kind == Entries || kind == Packages || kind == Subpackages):
		names, err := namesIn(kind, path)
		return digest.Of([]byte(strings.Join(names, "/"))).String(), err
	}
	hashes := d.Host.ScanCache("inputs").Open(string(kind)+" "+path, d.Host.Threads())
	files := []*statcache.File{{Path: path, Stat: stat}}
	if stat.IsDir() {
		if files, err = d.list(ctx, kind, path); err != nil {
			return "", err
		}
	}
	return content(ctx, hashes, path, files)
}
