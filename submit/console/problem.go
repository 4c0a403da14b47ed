package console

import (
	"errors"
	"fmt"
)

// ExitFailure is the exit code of a failure of our own.
const ExitFailure = 125

// A Problem is an error that comes with its fix.
type Problem struct {
	err  error
	hint string
	code int
}

// Problemf returns an error, formatted like fmt.Errorf, whose fix is hint.
func Problemf(hint, format string, args ...any) Problem {
	return Problem{fmt.Errorf(format, args...), hint, ExitFailure}
}

// WithExitCode returns the same problem with another exit code.
func (p Problem) WithExitCode(code int) Problem {
	p.code = code
	return p
}

func (p Problem) Error() string { return p.err.Error() }
func (p Problem) Unwrap() error { return p.err }

// Hint says how to fix the problem.
func (p Problem) Hint() string { return p.hint }

// HintOf returns the fix that any error in the chain offers, or "".
func HintOf(err error) string {
	var hinted interface{ Hint() string }
	if errors.As(err, &hinted) {
		return hinted.Hint()
	}
	return ""
}

// ExitCodeOf returns the exit code for an error.
func ExitCodeOf(err error) int {
	if problem, ok := errors.AsType[Problem](err); ok {
		return problem.code
	}
	return ExitFailure
}
