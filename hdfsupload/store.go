package hdfsupload

import (
	"context"
	"errors"
	"time"
)

// Store is the configured store with the local cache behind it.
type Store struct{}

// Open returns at once and connects in the background. It fails only on a bad setting.
func Open(context.Context, Config) (*Store, error) { return nil, errors.ErrUnsupported }

// Ensure returns the archives' places, in order, and writes those that are missing.
func (s *Store) Ensure(context.Context, []Archive) ([]Object, error) {
	return nil, errors.ErrUnsupported
}

// Lookup tells where Ensure would find or put the archives, and changes nothing.
func (s *Store) Lookup(context.Context, []string) ([]Object, error) {
	return nil, errors.ErrUnsupported
}

// List returns the user's archives in the store and in the local cache.
func (s *Store) List(context.Context) ([]Entry, error) { return nil, errors.ErrUnsupported }

// Collect removes archives that are unused, and abandoned uploads.
func (s *Store) Collect(context.Context, time.Duration, bool) (Collected, error) {
	return Collected{}, errors.ErrUnsupported
}

// Check tries Hadoop's settings, Kerberos and a real write.
func (s *Store) Check(context.Context) []Finding { return nil }

// Close drops connections. It never waits on a server, and leases survive it.
func (s *Store) Close() error { return nil }
