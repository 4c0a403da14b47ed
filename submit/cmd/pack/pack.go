// Package pack is the command that writes an environment and its code as one self-contained file.
package pack

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"sparkship/internal/hint"
	"sparkship/submit/choose"
	"sparkship/submit/console"
	"sparkship/submit/flags"
	"sparkship/submit/job"
	"sparkship/submit/scan"
)

const packedMark = ".sparkship/format"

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
	if err := checkReplaceable(output); err != nil {
		return err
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
	if j.DryRun {
		j.Console.Log.Info().Msgf("dry run: would pack %s (%s) into %s", choice.Describe(), scan.Requirements(image), output)
		_, err = fmt.Println(archive.Digest)
		return err
	}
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

// checkReplaceable allows a missing file, an earlier archive of ours, and the empty file that mktemp makes.
func checkReplaceable(path string) error {
	if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) || err == nil && (info.Size() == 0 || isPacked(path)) {
		return nil
	}
	return hint.Errorf("name another file, or remove that one", "`%s` exists and `pack` did not write it, so it will not replace it", path)
}

// isPacked looks for our mark. Our entries are sorted, so only hidden ones come before it.
func isPacked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return false
	}
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if err != nil || strings.HasPrefix(header.Name, "./") || header.Name >= packedMark {
			return err == nil && header.Name == packedMark
		}
	}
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
	if err := checkReplaceable(path); err != nil { // It may have appeared meanwhile.
		return 0, err
	}
	return size, os.Rename(draft.Name(), path)
}
