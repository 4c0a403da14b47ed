// Package archive writes a tar.gz of one gzip member, the one format that every Spark and YARN unpacks with links intact.
package archive

import (
	"archive/tar"
	"cmp"
	"context"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/mholt/archiver/v4"
)

// Writer is an archive that is being written. End it with Close or Abort.
type Writer struct {
	gzip    *gzipStream
	jobs    chan archiver.ArchiveAsyncJob
	results chan error
	done    chan error
	dirs    map[string]bool
}

// FixedTime is the time of all but modules. It is late enough for zip, which cannot hold dates before 1980.
func FixedTime() time.Time { return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) }

// NewWriter starts an archive.
func NewWriter(ctx context.Context, out io.Writer, budget *Budget) *Writer {
	w := &Writer{
		gzip: newGzipStream(budget, out), dirs: map[string]bool{".": true},
		jobs: make(chan archiver.ArchiveAsyncJob), results: make(chan error, 1), done: make(chan error, 1),
	}
	go func() { w.done <- archiver.Tar{}.ArchiveAsync(ctx, w.gzip, w.jobs) }()
	return w
}

// Dir adds a directory, unless it is there. Every entry brings its parents along.
func (w *Writer) Dir(name string) error {
	if w.dirs[name] {
		return nil
	}
	w.dirs[name] = true
	return w.add(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755, ModTime: FixedTime()}, nil)
}

// Link adds a symbolic link.
func (w *Writer) Link(name, target string) error {
	return w.add(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777, ModTime: FixedTime()}, nil)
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
	if err := w.Dir(path.Dir(path.Clean(header.Name))); err != nil {
		return err
	}
	w.jobs <- archiver.ArchiveAsyncJob{Result: w.results, File: archiver.FileInfo{
		FileInfo: header.FileInfo(), NameInArchive: header.Name, LinkTarget: header.Linkname,
		Open: func() (fs.File, error) { return content, nil },
	}}
	err := <-w.results
	return cmp.Or(w.gzip.err, err)
}

// Pause frees the buffers that other archives could use, before a wait.
func (w *Writer) Pause() { w.gzip.drain(0) }

// Close completes the archive. archiver drops the error of its last write, but the stream remembers it.
func (w *Writer) Close() error {
	close(w.jobs)
	err := <-w.done
	return cmp.Or(err, w.gzip.Close())
}

// Abort stops without writing an end, so that no reader can take what was written for a whole archive.
func (w *Writer) Abort() {
	w.gzip.err = fs.ErrClosed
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
