package hdfsupload

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"sparkship/hdfsupload/wait"
	"sparkship/internal/hint"
)

// Store is the configured store with the local cache behind it. Only Close may be called concurrently.
type Store struct {
	config   Config
	leaseDir string
	cancel   context.CancelFunc
	cluster  func() (*cluster, error)
	// connected is closed once primary is set.
	connected chan struct{}
	primary   target
	// warned has the warnings given so far.
	warned map[string]bool
}

// Open returns at once and connects in the background. It fails only on a bad setting.
func Open(ctx context.Context, config Config) (*Store, error) {
	return open(ctx, config, hostLeaseDir())
}

func open(ctx context.Context, config Config, leaseDir string) (*Store, error) {
	at, err := parseLocation(config.URI)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(config.CacheDir) {
		return nil, hint.With(fmt.Errorf("the cache directory `%s` is not an absolute path", config.CacheDir), "set `--ship-cache-dir`")
	}
	s := &Store{config: config, leaseDir: leaseDir, connected: make(chan struct{}), warned: map[string]bool{}}
	if config.URI == "" && !config.YARN {
		at = s.cacheLocation()
	}
	ctx, s.cancel = context.WithCancel(ctx)
	s.cluster = sync.OnceValues(func() (*cluster, error) { return s.loadCluster(ctx) })
	go func() {
		s.primary = s.connect(ctx, at)
		close(s.connected)
	}()
	return s, nil
}

// Close drops connections. It never waits on a server, and leases survive it.
func (s *Store) Close() error {
	s.cancel()
	return nil
}

// targets returns the configured store and then, unless that is the same, the local cache.
func (s *Store) targets(ctx context.Context) ([]target, error) {
	defer wait.Announce(s.config.Log, "the login, and the connection to the store", 0)()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.connected:
	}
	if s.primary.location == s.cacheLocation() {
		return []target{s.primary}, nil
	}
	return []target{s.primary, s.localTarget(ctx, s.cacheLocation())}, nil
}

func (t target) failed(err error) error {
	if t.root == "" {
		return fmt.Errorf("cannot use the store: %w", err)
	}
	return fmt.Errorf("cannot use the store `%s`: %w", t.location, err)
}

// withHomeHint explains a missing home directory, which the NameNode reports as a lack of permission on /user.
func (s *Store) withHomeHint(err error) error {
	if s.config.URI != "" || !strings.Contains(err.Error(), "Permission denied") {
		return err
	}
	return withHint(err, "have an administrator create your home directory on the cluster, or set `--ship-store`")
}

// warn says each thing once, however many images are published.
func (s *Store) warn(err error) {
	if s.warned[err.Error()] {
		return
	}
	s.warned[err.Error()] = true
	event := s.config.Log.Warn()
	if fix := hint.Of(err); fix != "" {
		event = event.Str("hint", fix)
	}
	event.Msg(err.Error())
}

// withHint gives err the fix, unless it has a better one.
func withHint(err error, fix string) error {
	return hint.With(err, cmp.Or(hint.Of(err), fix))
}
