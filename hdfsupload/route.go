package hdfsupload

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/fsys/local"
	"sparkship/hdfsupload/host"
	"sparkship/hdfsupload/kerberos"
	"sparkship/hdfsupload/lease"
	"sparkship/hdfsupload/repo"
	"sparkship/internal/digest"
)

// rootMode lets other users reach a shared folder in a new store, but not list the store.
const rootMode = 0o711

const defaultWorkers, maxWorkers = 4, 8

// hostLeaseDir is the same whatever the cache directory and TMPDIR, so that `gc` sees every submit of this user.
func hostLeaseDir() string {
	return "/tmp/sparkship-leases-" + strconv.Itoa(os.Geteuid())
}

// route is one way to one store.
type route struct {
	*repo.Repo
	location
	name string
}

// target is a store and the ways to it, best first.
type target struct {
	location
	routes []route
	// err is why there is no route, or none better than the first.
	err error
}

// try runs step on each route until it works or no other route can do better.
func (t target) try(ctx context.Context, step func(route) error) error {
	failure := t.err
	for _, r := range t.routes {
		if failure != nil {
			r.Log.Debug().AnErr("cause", failure).Msgf("taking the %s route", r.name)
		}
		err := step(r)
		if err == nil || ctx.Err() != nil || errors.As(err, new(repo.WriteError)) {
			return err
		}
		// Keep our own message for a missing ticket: Java's does not say what to do.
		if !errors.Is(failure, kerberos.ErrNoTicket) || !strings.Contains(err.Error(), "KERBEROS") && !strings.Contains(err.Error(), "GSS") {
			failure = err
		}
		if fsys.IsFinal(err) {
			break
		}
	}
	return failure
}

func (s *Store) locksDir() string {
	return filepath.Join(s.config.CacheDir, "locks")
}

func (s *Store) userName(ctx context.Context, uid int) string {
	_ = os.MkdirAll(s.locksDir(), 0o700) // Without it, names are not remembered.
	return host.Users{Environ: s.config.Environ, MemoDir: s.locksDir()}.Name(ctx, uid)
}

// newRepo returns a store without its file system.
func (s *Store) newRepo(at location, user string) repo.Repo {
	return repo.Repo{
		Root: at.root, User: user, RootMode: rootMode, Encrypted: new(bool), Log: s.config.Log,
		Workers: min(cmp.Or(max(s.config.Workers, 0), defaultWorkers), maxWorkers), SpoolDir: filepath.Join(s.config.CacheDir, "spool"),
		Leases: lease.Open(user+"@"+at.root, s.leaseDir, s.locksDir()),
	}
}

func (s *Store) localTarget(ctx context.Context, at location) target {
	r := s.newRepo(at, s.userName(ctx, os.Geteuid()))
	r.FS = local.FS{Root: at.root, UserName: func(uid int) string { return s.userName(ctx, uid) }}
	if at == s.cacheLocation() {
		r.RootMode, r.OwnRoot, r.NoSharing = 0o700, true, true
	}
	return target{location: at, routes: []route{{&r, at, RouteLocal}}}
}

func (s *Store) cacheLocation() location {
	return localAt(filepath.Join(s.config.CacheDir, "store"))
}

// object spells p for Spark. If Spark would misread the local root's name, the URI goes through a link with a plain one.
func (r route) object(d digest.Digest, p repo.Placed) (Object, error) {
	if r.isLocal() && strings.ContainsAny(r.root, specialToSpark) {
		link := r.Leases.File("store")
		if err := os.Symlink(r.root, link); err != nil && !errors.Is(err, os.ErrExist) {
			return Object{}, err
		}
		p.Path = link + strings.TrimPrefix(p.Path, r.root)
	}
	return Object{Digest: d, URI: r.URI(p.Path), Route: r.name, Size: p.Size, Stored: p.Stored, Uploaded: p.Uploaded, Shared: p.Shared}, nil
}
