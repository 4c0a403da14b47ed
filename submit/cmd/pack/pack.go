// Package pack is the command that writes an environment and its code as one self-contained file.
package pack

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"sparkship/internal/hint"
	"sparkship/submit/choose"
	"sparkship/submit/console"
	"sparkship/submit/flags"
	"sparkship/submit/job"
	"sparkship/submit/scan"
)

// Command returns `sparkship pack`.
func Command(caller job.Caller) *cli.Command {
	return &cli.Command{
		Name: "pack", Usage: "write one self-contained tar.gz and print its digest",
		Flags:  flags.Local([]cli.Flag{&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the archive to `FILE`"}}, flags.Environment),
		Action: flags.WithJob(caller, job.Request{}, pack),
	}
}

func pack(command *cli.Context, j job.Job) error {
	ctx, output := command.Context, command.String("output")
	// Renaming onto a device such as /dev/stdout would replace it.
	if info, err := os.Lstat(output); output == "" || output == "-" || err == nil && !info.Mode().IsRegular() {
		return hint.Errorf("add `-o env.tar.gz`", "`pack` needs the name of a regular file to write")
	}
	if holdsOtherContent(output) {
		return hint.Errorf("name another file, or remove that one", "`%s` exists and is not a tar.gz, so `pack` will not replace it", output)
	}
	choice, err := choose.Choose(ctx, j)
	if err != nil {
		return err
	}
	image, err := scan.Environment(ctx, j, choice)
	if err != nil {
		return err
	}
	if err := image.CheckMerged(); err != nil {
		return err
	}
	archive, start := image.Merged(), time.Now()
	size, err := writeWhole(output, func(w io.Writer) error {
		progress := j.Console.Begin("packing")
		defer progress.End()
		return archive.Write(ctx, w, progress.Bytes)
	})
	if err != nil {
		return err
	}
	j.Console.Notify(image.Notices...)
	j.Console.Log.Info().Msgf("packed %s (%s, %s) into %s in %s",
		choice.Describe(), console.Size(size), scan.Requirements(image), output, console.Seconds(time.Since(start)))
	_, err = fmt.Println(archive.Digest)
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

// writeWhole leaves either the whole new file, private, or whatever was there before.
func writeWhole(path string, write func(io.Writer) error) (size int64, err error) {
	draft, err := os.CreateTemp(filepath.Dir(path), ".sparkship-*.tmp")
	if err != nil {
		return 0, hint.Errorf("name a file in a directory that you can write to", "cannot write `%s`: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err = write(draft); err == nil {
		size, err = draft.Seek(0, io.SeekCurrent)
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(draft.Name(), path)
}
