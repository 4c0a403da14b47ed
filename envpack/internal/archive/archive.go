// Package archive writes a tar.gz of one gzip member, the one format that every Spark and YARN unpacks with links intact.
package archive

import (
	"archive/tar"
	"cmp"
	"context"
	"io"
	"io/fs"
	"time"

	"github.com/klauspost/pgzip"
	"github.com/mholt/archiver/v4"
)

const (
	// The fastest level whose archives stay within 5% of gzip's default.
	level     = 4
	blockSize = 1 << 20
)

// Writer is an archive that is being written. End it with Close or Abort.
type Writer struct {
	out     *gate
	gzip    *pgzip.Writer
	jobs    chan archiver.ArchiveAsyncJob
	results chan error
	done    chan error
}

// NewWriter compresses on workers threads. Their number does not change the bytes.
func NewWriter(ctx context.Context, out io.Writer, workers int) (*Writer, error) {
	w := &Writer{out: &gate{to: out}, jobs: make(chan archiver.ArchiveAsyncJob), results: make(chan error, 1), done: make(chan error, 1)}
	var err error
	if w.gzip, err = pgzip.NewWriterLevel(w.out, level); err != nil {
		return nil, err
	}
	if err := w.gzip.SetConcurrency(blockSize, workers); err != nil {
		return nil, err
	}
	go func() { w.done <- archiver.Tar{}.ArchiveAsync(ctx, checked{w.gzip, w.out}, w.jobs) }()
	return w, nil
}

// Dir adds a directory.
func (w *Writer) Dir(name string, modTime time.Time) error {
	return w.add(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755, ModTime: modTime}, nil)
}

// Link adds a symbolic link.
func (w *Writer) Link(name, target string, modTime time.Time) error {
	return w.add(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777, ModTime: modTime}, nil)
}

// File adds a file of size bytes, which write supplies.
func (w *Writer) File(name string, exec bool, size int64, modTime time.Time, write func(io.Writer) error) error {
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o644, ModTime: modTime}
	if exec {
		header.Mode = 0o755
	}
	body := &body{write: write}
	err := w.add(header, body)
	if body.err != nil {
		return body.err // without archiver's wrapping
	}
	return err
}

func (w *Writer) add(header *tar.Header, content fs.File) error {
	w.jobs <- archiver.ArchiveAsyncJob{Result: w.results, File: archiver.FileInfo{
		FileInfo: header.FileInfo(), NameInArchive: header.Name, LinkTarget: header.Linkname,
		Open: func() (fs.File, error) { return content, nil },
	}}
	err := <-w.results
	return cmp.Or(w.out.failure(), err)
}

// Close completes the archive. archiver drops the error of its last write, but the gate remembers it.
func (w *Writer) Close() error {
	close(w.jobs)
	err := <-w.done
	return cmp.Or(err, w.gzip.Close(), w.out.failure())
}

// Abort stops without writing an end, so that no reader can take what was written for a whole archive.
func (w *Writer) Abort() {
	w.out.shut()
	_ = w.Close()
}

// body lets a function that writes stand in for a file: io.Copy prefers WriteTo.
type body struct {
	fs.File
	write func(io.Writer) error
	err   error
}

func (b *body) WriteTo(w io.Writer) (int64, error) {
	b.err = b.write(w)
	return 0, b.err
}

func (b *body) Close() error { return nil }
