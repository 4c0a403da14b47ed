package hdfsupload

import (
	"os"
	"path"
	"path/filepath"
	"testing"

	"sparkship/internal/hint"
)

// isPublic is YARN's rule: others can read the file and enter every directory above it.
func (s *site) isPublic(t *testing.T, object Object) bool {
	t.Helper()
	file := pathOf(t, object)
	public := s.tree(t, file)[0].Mode&0o004 != 0
	for dir := path.Dir(file); dir != "/sites"; dir = path.Dir(dir) {
		public = public && s.tree(t, dir)[0].Mode&0o001 != 0
	}
	return public
}

func teamSite(t *testing.T, s *site) *site {
	s.cluster.Mkdir(t, s.root, "admin", "1777")
	return s.as(t, "admin")
}

func TestTeamReusesWhatTheRootsOwnerShared(t *testing.T) {
	t.Parallel()
	admin := teamSite(t, shellSite(t))
	team, secret, bobs := small("team"), small("secret"), small("bob's")
	published := admin.sharing().ensure(t, team)[0]
	equal(t, "public", admin.isPublic(t, published), true)
	equal(t, "layout", path.Dir(pathOf(t, published)), admin.dirOf(team))
	equal(t, "public without share", admin.isPublic(t, admin.quickly().ensure(t, secret)[0]), false)
	admin.quickly().as(t, "bob").sharing().ensure(t, bobs)

	ann := admin.as(t, "ann")
	objects := ann.quickly().ensure(t, team, secret, bobs)
	equal(t, "the shared archive", pathOf(t, objects[0]), pathOf(t, published))
	equal(t, "the owner's private archive", path.Dir(pathOf(t, objects[1])), ann.dirOf(secret))
	equal(t, "another guest's shared archive", path.Dir(pathOf(t, objects[2])), ann.dirOf(bobs))

	equal(t, "by the shell", ann.ensure(t, team)[0].URI, published.URI)
	jvms := len(ann.client.Commands())
	ann.ensure(t, team)
	equal(t, "JVMs for a hit", len(ann.client.Commands())-jvms, 1)
}

func TestAGuestsUseKeepsASharedArchive(t *testing.T) {
	t.Parallel()
	admin, team := teamSite(t, nativeSite(t)), small("team")
	admin.sharing().ensure(t, team)
	admin.age(t, admin.root, 40*day)
	admin.as(t, "ann").ensure(t, team)

	collector := admin.onAnotherHost(t)
	_, kept := collector.collect(t, 0, false)
	contains(t, kept["team"], "another host or user")
	collector.age(t, admin.root, 40*day)
	removed, _ := collector.collect(t, 30*day, false)
	equal(t, "removed", removed, "team")
	equal(t, "marks left", len(admin.named(t, ".used-")), 0)
}

func TestReadOnlyRoot(t *testing.T) {
	t.Parallel()
	admin, team := teamSite(t, nativeSite(t)), small("team")
	admin.chmod(t, admin.root, 0o755)
	published := admin.sharing().ensure(t, team)[0]
	equal(t, "place", admin.as(t, "ann").ensure(t, team)[0].URI, published.URI)
}

func TestFolderOfAnotherOwnerIsRefused(t *testing.T) {
	t.Parallel()
	ann, env := teamSite(t, nativeSite(t)).as(t, "ann"), small("env")
	ann.ensure(t, env)
	ann.cluster.Do(t, "fs", "-chmod", "-R", "755", ann.root+"/ann")
	ann.cluster.Do(t, "fs", "-chown", "-R", "bob", ann.root+"/ann")
	ann.expectFallback(t, env, "belongs to `bob`, not to `ann`")
	ann.sharing().expectFallback(t, env, "belongs to `bob`, not to `ann`")
}

func TestSharingChangesNothingThatExists(t *testing.T) {
	t.Parallel()
	s, env := nativeSite(t), small("env")
	private := s.ensure(t, env)[0]
	before := s.tree(t, path.Join(s.root, s.user))
	public := s.sharing().ensure(t, env)[0]
	equal(t, "public", s.isPublic(t, public), true)
	for i, file := range s.tree(t, path.Join(s.root, s.user)) {
		equal(t, "a private file", file, before[i])
	}
	equal(t, "shared again", s.sharing().ensure(t, env)[0].Uploaded, false)
	equal(t, "place without share", s.ensure(t, env)[0].URI, private.URI)
	equal(t, "still public", s.isPublic(t, public), true)

	listed := must(s.open(t).List(t.Context()))(t)
	equal(t, "copies listed", len(listed), 2)
	for _, entry := range listed {
		equal(t, "the shared mark of "+entry.URI, entry.Shared, entry.URI == public.URI)
	}
}

func TestSharingUnderAPrivateDirectory(t *testing.T) {
	t.Parallel()
	s, env := localSite(t).sharing(), small("env")
	s.chmod(t, path.Dir(s.root), 0o700)
	object := must(s.open(t).Ensure(t.Context(), []Archive{env.Archive}))(t)[0]
	contains(t, s.lastWarning.String(), "the archive is not shared: other users cannot enter")
	equal(t, "the archive's mode", s.tree(t, pathOf(t, object))[0].Mode, 0o600)
	equal(t, "the directory's mode", s.tree(t, path.Dir(s.root))[0].Mode.Perm(), 0o700)
	equal(t, "uploaded again", s.ensure(t, env)[0].Uploaded, false)
}

func TestLocalCacheIsGuardedToo(t *testing.T) {
	t.Parallel()
	s := localSite(t)
	s.URI = ""
	check(t, os.Mkdir(filepath.Join(s.CacheDir, "store"), 0o700))
	check(t, os.Symlink(t.TempDir(), filepath.Join(s.CacheDir, "store", s.user)))
	_, err := s.open(t).Ensure(t.Context(), []Archive{small("env").Archive})
	contains(t, hint.Of(err), "remove the link")
}
