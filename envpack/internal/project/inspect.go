package project

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"sparkship/envpack/internal/tree"
	"sparkship/internal/redact"
	"sparkship/internal/statcache"
)

// ErrBusy marks a change to one of the user's files while it was read. Another scan is likely to succeed.
var ErrBusy = errors.New("the project is being written")

type busyError struct{ error }

func (e busyError) Unwrap() []error { return []error{e.error, ErrBusy} }

// Busy marks an error that is a change to a file.
func Busy(err error) error {
	if errors.Is(err, statcache.ErrChanged) {
		return busyError{err}
	}
	return err
}

// A file that has changed this lately may be being written, and is kept in memory, up to a total.
const (
	lately  = 10 * time.Second
	maxKept = 64 << 20
)

// inspect reads the files that have been taken, and gives up those that hold a credential.
func (p *Picker) inspect(ctx context.Context) error {
	var suspects []*item
	room, since := int64(maxKept), p.Host.Clock.Now().Add(-lately).UnixNano()
	var files []*statcache.File
	for _, d := range p.dirs {
		for it := range d.all {
			if !it.taken || it.Kind != tree.File || it.final != "" {
				continue
			}
			mayHoldSecret := it != p.script && !it.named && it.takenAs < asInstalled && redact.MayHoldSecret(it.Name, it.size)
			if it.Source.Stat.Ctime > since && !it.queued && !isModule(it.Name) && !d.inMetadata() && it.size <= min(room, maxFile) && it.keep() {
				if room -= it.size; mayHoldSecret && redact.HoldsSecret(it.Name, it.Text) {
					it.final = Credential
				}
				continue
			}
			it.Source.MayGrow = !isModule(it.Name)
			if files = append(files, &it.Source); mayHoldSecret {
				suspects = append(suspects, it)
			}
		}
	}
	if err := p.Config.Cache.Identify(ctx, files, p.Config.Progress); err != nil {
		return Busy(err)
	}
	return Busy(statcache.Each(ctx, p.Config.Workers, suspects, func(ctx context.Context, it *item) error {
		found, err := holdsSecret(ctx, p.Config.Cache, &it.Source)
		if found {
			it.final = Credential
		}
		return err
	}))
}

// keep reads the file into the entry. It declines for native code, which is edited on its way.
func (it *item) keep() bool {
	content, err := os.ReadFile(it.path())
	if strings.HasPrefix(string(content), "\x7fELF") {
		return false
	}
	if it.Text, it.kept = string(content), true; err != nil {
		it.final = Litter // It has gone already.
	}
	return true
}

func holdsSecret(ctx context.Context, cache *statcache.Cache, file *statcache.File) (bool, error) {
	note, err := cache.Note(ctx, file, "secret", func(content *io.SectionReader) (string, error) {
		text, err := io.ReadAll(content)
		if redact.HoldsSecret(path.Base(file.Path), string(text)) {
			return "yes", err
		}
		return "", err
	})
	return note != "", err
}
