// Package source reads from Python source what it imports, which files it names, and where it may tell Python to look.
// It uses the parser of the job's own interpreter, and never runs the job's code.
package source

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"sparkship/internal/environ"
	"sparkship/internal/proc"
	"sparkship/internal/statcache"
)

//go:embed facts.py
var factsProgram string

const (
	// A syntax tree takes about a hundred times the memory of its source.
	maxSize = 4 << 20
	// The paths of a batch are one command line, for which Linux has 2 MiB.
	batchSize = 500
)

// Reader reads modules as one interpreter does.
type Reader struct {
	Python  string
	Environ environ.Vars
	// Cache keeps the facts. The caller saves it.
	Cache   *statcache.Cache
	Workers int
}

// Read returns the facts of each file, in order. Python starts only for content that it has not yet seen.
func (r Reader) Read(ctx context.Context, files []*statcache.File) ([]Facts, error) {
	if err := r.Cache.Identify(ctx, files, nil); err != nil {
		return nil, err
	}
	key := r.noteKey()
	facts := make([]Facts, len(files))
	var unread []int
	for i, file := range files {
		if note, ok := file.Note(key); ok {
			facts[i] = decode(note)
		} else if file.Stat.Size > maxSize {
			facts[i].Opaque = true
		} else if file.Stat.Size > 0 {
			unread = append(unread, i)
		}
	}
	replies := make([]string, len(files))
	batches := slices.Collect(slices.Chunk(unread, batchSize))
	err := statcache.Each(ctx, max(1, r.Workers), batches, func(ctx context.Context, batch []int) error {
		paths := make([]string, len(batch))
		for n, i := range batch {
			paths[n] = files[i].Path
		}
		output, err := r.run(ctx, factsProgram, paths...)
		lines := strings.Split(string(output), "\n")
		if err == nil && len(lines) <= len(batch) {
			err = fmt.Errorf("it answered for %d of %d files", len(lines)-1, len(batch))
		}
		if err != nil {
			return fmt.Errorf("parsing the job's modules with `%s`: %w", r.Python, err)
		}
		for n, i := range batch {
			replies[i] = lines[len(lines)-1-len(batch)+n] // A wrapper may have printed something first.
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, i := range unread {
		note, same := strings.CutPrefix(replies[i], hex.EncodeToString(files[i].Hash[:]))
		if !same {
			return nil, statcache.Changed(files[i].Path)
		}
		r.Cache.SetNote(files[i], key, note)
		facts[i] = decode(note)
	}
	return facts, nil
}

// noteKey differs between interpreters, as their grammars do. It is short because every module's record holds it.
func (r Reader) noteKey() string {
	stat, _ := statcache.Of(r.Python)
	sum := sha256.Sum256(fmt.Append(nil, stat.Size, stat.Mtime, stat.Inode))
	return "py" + string(sum[:6])
}

// run starts one of our programs where it can import nothing but the standard library.
func (r Reader) run(ctx context.Context, program string, args ...string) ([]byte, error) {
	const ignoreWorkingDir = "import sys; sys.path[:] = filter(None, sys.path)\n"
	vars := r.Environ.Without("PYTHONPATH", "PYTHONINSPECT", "PYTHONWARNINGS")
	return proc.Output(ctx, vars, r.Python, append([]string{"-S", "-B", "-Wignore", "-c", ignoreWorkingDir + program}, args...)...)
}
