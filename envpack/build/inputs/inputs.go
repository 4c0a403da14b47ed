// Package inputs records what a build has read, and tells cheaply whether it has changed since.
package inputs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sparkship/envpack/host"
	"sparkship/internal/digest"
	"sparkship/internal/statcache"
)

// Kind says which changes to a path count.
type Kind string

const (
	// File is a file's content. That it is missing counts too, as for every kind.
	File Kind = "file"
	// Program is the size and time of an interpreter, which is too large to read on each submit.
	Program Kind = "program"
	// Source is a source tree, less what tools generate in it.
	Source Kind = "source"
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

const absent = "absent"

// Input is a path as a build found it.
type Input struct {
	Kind         Kind
	Path, Digest string
}

// Digester digests inputs, and remembers the digests of large ones.
type Digester struct{ Host host.Host }

// Digest names the present state of path.
func (d *Digester) Digest(ctx context.Context, kind Kind, path string) (string, error) {
	stat, err := statcache.Of(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return absent, nil
	case err != nil:
		return "", statcache.Unreadable(path, err)
	case kind == Program:
		return fmt.Sprint(stat.Size, stat.Mtime), nil
	case !stat.IsDir() && !stat.IsRegular():
		return "", fmt.Errorf("`%s` is not a regular file", path)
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

// Changed returns the path of an input that is no longer as it was, or "".
func (d *Digester) Changed(ctx context.Context, recorded []Input) string {
	for _, input := range recorded {
		if now, err := d.Digest(ctx, input.Kind, input.Path); err != nil || now != input.Digest {
			return input.Path
		}
	}
	return ""
}

// Watchlist gathers the inputs of one build.
type Watchlist struct {
	digester *Digester
	inputs   []Input
}

// Watchlist starts an empty list.
func (d *Digester) Watchlist() *Watchlist { return &Watchlist{digester: d} }

// Watch records the present state of paths that are not on the list yet.
func (w *Watchlist) Watch(ctx context.Context, kind Kind, paths ...string) error {
	for _, path := range paths {
		if slices.ContainsFunc(w.inputs, func(in Input) bool { return in.Kind == kind && in.Path == path }) {
			continue
		}
		state, err := w.digester.Digest(ctx, kind, path)
		if err != nil {
			return fmt.Errorf("reading an input of the build: %w", err)
		}
		w.inputs = append(w.inputs, Input{kind, path, state})
	}
	return nil
}

// Inputs returns what has been watched.
func (w *Watchlist) Inputs() []Input { return w.inputs }

// SyntaxHint is the hint for text that does not parse: usual, unless the text holds a likely cause that nobody can see.
func SyntaxHint(text, usual string) string {
	if before, _, found := strings.Cut(text, "\u00a0"); found {
		return fmt.Sprintf("line %d has a no-break space, as text copied from a web page does: type a plain space", strings.Count(before, "\n")+1)
	}
	return usual
}

// ReadText reads a text file, with or without a byte-order mark, and ends its lines with "\n".
func ReadText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n"), err
}
