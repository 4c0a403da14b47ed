package hdfsupload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sparkship/hdfsupload/repo"
	"sparkship/internal/digest"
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
	warnOnce  sync.Once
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
	s := &Store{config: config, leaseDir: leaseDir, connected: make(chan struct{})}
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

// Ensure returns the archives' places, in order, and writes those that are missing. None of them is removed while
// this process, or the program that it becomes, lives. What the store cannot take goes to the local cache, with one
// warning. An error from Write is the caller's own: it is returned as it is, and nothing more is published.
func (s *Store) Ensure(ctx context.Context, archives []Archive) ([]Object, error) {
	digests := make([]string, len(archives))
	for i, archive := range archives {
		digests[i] = archive.Digest.String()
	}
	return s.place(ctx, digests, func(r route, wanted []string) (map[string]repo.Placed, error) {
		missing := map[string]repo.Archive{}
		for _, digest := range wanted {
			a := archives[slices.Index(digests, digest)]
			missing[digest] = repo.Archive{Digest: digest, Source: a.Source, Write: a.Write}
		}
		return r.Ensure(ctx, missing)
	})
}

// Lookup tells where Ensure would find or put the archives, with the same warning. It changes nothing in any store.
func (s *Store) Lookup(ctx context.Context, digests []digest.Digest) ([]Object, error) {
	var names []string
	for _, d := range digests {
		names = append(names, d.String())
	}
	return s.place(ctx, names, func(r route, wanted []string) (map[string]repo.Placed, error) {
		return r.Lookup(ctx, wanted)
	})
}

// place offers the digests that have no place yet to each route of each target in turn.
func (s *Store) place(ctx context.Context, digests []string, step func(route, []string) (map[string]repo.Placed, error)) ([]Object, error) {
	wanted := map[string]bool{}
	for _, digest := range digests {
		wanted[digest] = true
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	targets, err := s.targets(ctx)
	if err != nil {
		return nil, err
	}
	found := map[string]Object{}
	offer := func(r route) error {
		defer r.rememberRootOwner()()
		placed, err := step(r, slices.Sorted(maps.Keys(wanted)))
		for digest, p := range placed {
			object, err := r.object(p)
			if err != nil {
				return err
			}
			found[digest] = object
			delete(wanted, digest)
		}
		if len(wanted) == 0 {
			return nil
		}
		return err
	}
	for _, t := range targets {
		var own repo.WriteError
		switch err := t.try(ctx, offer); {
		case err == nil:
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.As(err, &own):
			return nil, own.Err
		case t.location == s.cacheLocation():
			return nil, withHint(t.failed(err), "free some space there, or choose another place with `--ship-cache-dir`")
		case s.config.NoFallback:
			return nil, s.withHomeHint(t.failed(err))
		default:
			s.warnOnce.Do(func() { s.warnOfFallback(s.withHomeHint(t.failed(err))) })
			continue
		}
		break
	}
	objects := make([]Object, len(digests))
	for i, digest := range digests {
		objects[i] = found[digest]
	}
	return objects, nil
}

// parsed returns the digest that names a directory of the store, or zero for a temporary name.
func parsed(name string) digest.Digest {
	d, _ := digest.Parse(name)
	return d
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

func (s *Store) warnOfFallback(err error) {
	event := s.config.Log.Warn()
	if fix := hint.Of(err); fix != "" {
		event = event.Str("hint", fix)
	}
	event.Msgf("using the local cache: %v", err)
}

// withHint gives err the fix, unless it has a better one.
func withHint(err error, fix string) error {
	return hint.With(err, cmp.Or(hint.Of(err), fix))
}

// rememberRootOwner spares the shell route a JVM for learning, on every run, whose shared archives to look for.
func (r route) rememberRootOwner() (save func()) {
	if !r.Slow {
		return func() {}
	}
	memo := r.memo(r.Leases.Dir(), "owner")
	known, _ := os.ReadFile(memo)
	r.RootOwner = string(known)
	return func() {
		if r.RootOwner != string(known) {
			_ = os.WriteFile(memo, []byte(r.RootOwner), 0o600) // It is checked on every use.
		}
	}
}
