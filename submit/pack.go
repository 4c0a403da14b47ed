package submit

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"sparkship/submit/console"
)

func (j *job) pack(ctx context.Context, command *cli.Context) error {
	output := command.String("output")
	// Renaming onto a device such as /dev/stdout would replace it.
	if info, err := os.Lstat(output); output == "" || output == "-" || err == nil && !info.Mode().IsRegular() {
		return console.Problemf("add `-o env.tar.gz`", "`pack` needs the name of a regular file to write")
	}
	if holdsOtherContent(output) {
		return console.Problemf("name another file, or remove that one", "`%s` exists and is not a tar.gz, so `pack` will not replace it", output)
	}
	choice, err := j.mustChoose(ctx)
	if err != nil {
		return err
	}
	if err := j.openCache(); err != nil {
		return err
	}
	c := &cargo{choice: choice, env: choice.env}
	if err := j.gatherEnv(ctx, c, true); err != nil {
		return err
	}
	snapshot, start := c.bundle.Merged(), time.Now()
	size, err := writeWhole(ctx, output, j.writer("packing", snapshot))
	if err != nil {
		return err
	}
	j.warnOfLeftOut(c.bundle, true)
	j.console.Log.Info().Msgf("packed %s (%s, %s) into %s in %s",
		j.describeSource(c), console.Size(size), requirements(c.bundle), output, console.Seconds(time.Since(start)))
	_, err = fmt.Println(snapshot.Digest)
	return err
}

// holdsOtherContent is false for an earlier archive, and for the empty file that mktemp makes.
func holdsOtherContent(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer func() { _ = file.Close() }()
	_, err = gzip.NewReader(file)
	return err != nil && !errors.Is(err, io.EOF)
}

// mustChoose is for the commands that have nothing to do without an environment.
func (j *job) mustChoose(ctx context.Context) (choice, error) {
	found, err := j.choose(ctx)
	if err == nil && found.env == nil && !j.builds(found) {
		err = console.Problemf("activate one, or name it with `--env`", "found no Python environment: %s", found.reason)
	}
	return found, err
}

// writeWhole leaves either the whole new file, private, or whatever was there before.
func writeWhole(ctx context.Context, path string, write func(context.Context, io.Writer) error) (size int64, err error) {
	draft, err := os.CreateTemp(filepath.Dir(path), ".sparkship-*.tmp")
	if err != nil {
		return 0, console.Problemf("name a file in a directory that you can write to", "cannot write `%s`: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err = write(ctx, draft); err == nil {
		size, err = draft.Seek(0, io.SeekCurrent)
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(draft.Name(), path)
}
