// Package fault holds envpack's errors whose fix is one of the caller's settings. envpack does not know what those are
// called, so it gives the kind of the fault, and the caller words the hint.
package fault

import (
	"errors"
	"fmt"
)

// A Kind says what went wrong.
type Kind string

// An Error is a fault of one kind.
type Error struct {
	Kind Kind
	// Subject is what the fix has to name, such as a missing program. Most kinds have none.
	Subject string
	Err     error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// New formats an error as fmt.Errorf does.
func New(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Err: fmt.Errorf(format, args...)}
}

// KindOf returns the kind of the outermost fault in the chain, or "".
func KindOf(err error) Kind {
	if found, ok := errors.AsType[*Error](err); ok {
		return found.Kind
	}
	return ""
}
