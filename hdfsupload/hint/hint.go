// Package hint attaches the fix to an error that the user can act on.
package hint

type hinted struct {
	error
	fix string
}

func (h hinted) Hint() string  { return h.fix }
func (h hinted) Unwrap() error { return h.error }

// With returns err with a Hint method that gives fix.
func With(err error, fix string) error {
	return hinted{err, fix}
}
