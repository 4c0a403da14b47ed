package hdfsupload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing"
	"time"

	"sparkship/internal/digest"
)

const day = 24 * time.Hour

func TestUploadThenHit(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, s *site) {
		env, code := large("env"), small("code")
		code.Source = strings.Repeat("/a long, odd: päth*", 20)
		planned := must(s.open(t).Lookup(t.Context(), []digest.Digest{env.Digest}))(t)[0]
		equal(t, "stored before the upload", planned.Stored, false)
		equal(t, "files after a lookup", len(s.tree(t, s.root)), 0)

		first := s.ensure(t, env, code)
		equal(t, "planned place", planned.URI, first[0].URI)
		equal(t, "layout", pathOf(t, first[0]), fmt.Sprintf("%s/%s/v1/%s/sparkship-%[3]s.tar.gz", s.root, s.user, env.Digest))
		equal(t, "uploaded", first[0].Uploaded && first[1].Uploaded, true)
		equal(t, "temporary directories", len(s.named(t, "tmp-")), 0)
		for _, file := range s.tree(t, path.Join(s.root, s.user)) {
			equal(t, "access of others to "+file.Path, file.Mode&0o077, 0)
		}
		equal(t, "mode of the root", s.tree(t, s.root)[0].Mode.Perm(), 0o711)

		published, jvms := s.tree(t, pathOf(t, first[0]))[0], len(s.client.Commands())
		s.CacheDir = t.TempDir()
		second := s.ensure(t, env, code, env)
		equal(t, "uploaded again", second[0].Uploaded || second[1].Uploaded, false)
		equal(t, "place", second[2].URI, first[0].URI)
		equal(t, "writes", env.writes.Load()+code.writes.Load(), 2)
		equal(t, "the archive after a hit", s.tree(t, published.Path)[0], published)
		equal(t, "JVMs for a hit", len(s.client.Commands())-jvms, map[string]int{RouteShell: 1}[s.route])

		sources := map[string]string{}
		for _, entry := range must(s.open(t).List(t.Context()))(t) {
			sources[entry.URI] = fmt.Sprint(entry.Source, entry.Size, time.Since(entry.LastUsed) < time.Hour, time.Since(entry.Created) < time.Hour)
		}
		equal(t, "listed", len(sources), 2)
		equal(t, "listed code", sources[first[1].URI], fmt.Sprint(code.Source, len(code.content), true, true))
	})
}

func TestFailedWritePublishesNothing(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, s *site) {
		// The store must not take this for a refusal of its own.
		changed := &fs.PathError{Op: "open", Path: "/envs/lib.so", Err: fs.ErrPermission}
		code, env := small("code"), large("env")
		env.halfWay = func() error { return changed }
		_, err := s.open(t).Ensure(t.Context(), plain([]*testArchive{code, env}))
		equal[error](t, "error", err, changed)
		equal(t, "writes", env.writes.Load(), 1)
		equal(t, "warning", s.lastWarning.String(), "")
		equal(t, "files left", len(s.named(t, "tmp-"))+len(s.named(t, "sparkship-")), 0)
	})
}

func TestInterruptRemovesTheUpload(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, s *site) {
		ctx, interrupt := context.WithCancel(t.Context())
		env := large("env")
		env.halfWay = func() error {
			equal(t, "uploads under way", len(s.named(t, "tmp-")), 1)
			interrupt()
			return nil
		}
		_, err := s.open(t).Ensure(ctx, []Archive{env.Archive})
		equal(t, "cancelled", errors.Is(err, context.Canceled), true)
		equal(t, "warning", s.lastWarning.String(), "")
		equal(t, "files left", len(s.named(t, "tmp-"))+len(s.named(t, "sparkship-")), 0)
	})
}

func TestDamagedArchivesAreReplaced(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, s *site) {
		truncated, deleted, unsigned := small("truncated"), small("deleted"), small("never published")
		objects := s.ensure(t, truncated, deleted)
		s.write(t, pathOf(t, objects[0]), "short")
		s.remove(t, pathOf(t, objects[1]))
		s.write(t, path.Join(s.dirOf(unsigned), "sparkship-"+unsigned.Digest.String()+".tar.gz"), "half")
		for _, object := range s.ensure(t, truncated, deleted, unsigned) {
			equal(t, "uploaded", object.Uploaded, true)
		}
	})
}

func TestWhatOthersCanWriteIsRefused(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, s *site) {
		env := small("env")
		file := pathOf(t, s.ensure(t, env)[0])
		for _, loose := range []string{file, path.Dir(file), path.Join(s.root, s.user)} {
			s.chmod(t, loose, 0o770)
			s.expectFallback(t, env, "other users can write to `"+loose+"`")
			s.chmod(t, loose, 0o700)
		}
		s.chmod(t, s.root, 0o777)
		s.expectFallback(t, env, "any user can replace the folders")
	})
}

// The loser of a race must leave the winner's archive as it is: a job may be waiting for containers already.
func TestLosingARace(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, s *site) {
		slow, quick := small("env"), small("env")
		var won Object
		var published any
		slow.halfWay = func() error {
			won = s.onAnotherHost(t).ensure(t, quick)[0]
			published = s.tree(t, pathOf(t, won))[0]
			return nil
		}
		lost := s.ensure(t, slow)[0]
		equal(t, "place", lost.URI, won.URI)
		equal(t, "both uploaded", lost.Uploaded, false)
		equal[any](t, "the winner's archive", s.tree(t, pathOf(t, won))[0], published)
		equal(t, "temporary directories", len(s.named(t, "tmp-")), 0)
	})
}

func TestCheckWritesAndLeavesNoFile(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, s *site) {
		var names []string
		for _, finding := range s.open(t).Check(t.Context()) {
			check(t, finding.Err)
			if names = append(names, finding.Name); finding.Name == "store" && !strings.Contains(finding.Detail, s.route) {
				t.Errorf("no route in %q", finding.Detail)
			}
		}
		equal(t, "checks", strings.TrimPrefix(strings.Join(names, ","), "hadoop,kerberos,"), "store,local cache")
		equal(t, "root, folder and version", len(s.tree(t, s.root)), 3)
	})
}
