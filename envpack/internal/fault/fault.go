// Package fault makes errors that carry their fix.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
)

type hinted struct {
	error
	hint string
}

func (h hinted) Hint() string  { return h.hint }
func (h hinted) Unwrap() error { return h.error }

// New formats an error as fmt.Errorf does, and gives it a method Hint that returns hint.
func New(hint, format string, args ...any) error {
	return hinted{fmt.Errorf(format, args...), hint}
}

// Unreadable reports a file that has to travel and cannot be read.
func Unreadable(path string, err error) error {
	return New("make it readable, or leave it out with `--ship-exclude`", "cannot read `%s`: %w", path, cause(err))
}

// Changed reports a file that is no longer what was scanned.
func Changed(path string) error {
	return New("wait until whatever is installing or writing there has finished, and submit again",
		"`%s` changed while it was being packed", path)
}

// cause drops the path that an os error repeats.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
