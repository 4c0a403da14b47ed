// Package clock makes time an input, so that tests need not wait for it to pass.
package clock

import (
	"context"
	"time"
)

// A Clock tells the time. The zero value is the real one.
type Clock func() time.Time

// Now returns the time.
func (c Clock) Now() time.Time {
	if c == nil {
		return time.Now()
	}
	return c()
}

// Ahead returns a clock that is always d fast.
func Ahead(d time.Duration) Clock { return func() time.Time { return time.Now().Add(d) } }

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
