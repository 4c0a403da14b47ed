package envpack

import (
	"context"
	"encoding/hex"
	"errors"
	"io"

	"github.com/rs/zerolog"
)

// Options steer a scan.
type Options struct {
	// CacheDir is sparkship's private cache directory; scans keep what they learn under `scan/`.
	CacheDir string
	// Environ is the caller's environment. Exclude holds globs that are left out.
	Environ, Exclude []string
	// NodeGlibc, such as "2.28", refuses an environment that needs a newer glibc.
	NodeGlibc string
	// Workers caps the threads that hash and compress; 0 means the default.
	Workers int
	Log     zerolog.Logger
	// Progress is told how many bytes have been hashed. It may be nil.
	Progress func(done, total int64)
}

// Digest names the content of an archive.
type Digest [32]byte

// String returns 64 hex digits.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Snapshot is an archive that knows its digest and makes its bytes on demand.
type Snapshot struct{}

// Digest names the snapshot's content.
func (s *Snapshot) Digest() Digest { return Digest{} }

// Size is the number of bytes before compression.
func (s *Snapshot) Size() int64 { return 0 }

// Entries counts files, links and directories.
func (s *Snapshot) Entries() int { return 0 }

// WriteArchive writes a tar.gz, the same bytes each time. progress may be nil.
func (s *Snapshot) WriteArchive(context.Context, io.Writer, func(done, total int64)) error {
	return errors.ErrUnsupported
}

// Bundle is all that an interpreter can import, as archives.
type Bundle struct {
	// Code holds editable installs and the user's own modules. It is nil when there are none.
	Env, Code                  *Snapshot
	PythonVersion, Glibc, Arch string
	// ShippedPaths are the PYTHONPATH entries that travel.
	ShippedPaths []string
}

// Package is an installed distribution.
type Package struct {
	Name, Version string
	Size          int64
}

// Changes says how a bundle differs from the one last remembered.
type Changes struct {
	Previous        Digest
	Packages, Files []string
}

// Scan names everything that env can import.
func Scan(context.Context, Env, Options) (*Bundle, error) { return nil, errors.ErrUnsupported }

// ScanDir names a data directory.
func ScanDir(context.Context, string, Options) (*Snapshot, error) { return nil, errors.ErrUnsupported }

// SelfCheck starts the moved interpreter and confirms that it finds its own standard library.
func (b *Bundle) SelfCheck(context.Context) error { return errors.ErrUnsupported }

// Merged is one self-contained archive, code included.
func (b *Bundle) Merged() *Snapshot { return b.Env }

// Packages lists the installed packages, largest first.
func (b *Bundle) Packages() []Package { return nil }

// Changes compares the bundle with the last one remembered for this environment.
func (b *Bundle) Changes() (Changes, bool) { return Changes{}, false }

// Remember records the bundle for Changes.
func (b *Bundle) Remember() error { return errors.ErrUnsupported }
