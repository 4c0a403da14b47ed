package hdfsupload

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sparkship/e2e/hadoop"
	"sparkship/internal/digest"
)

// collect returns the names of the archives that went, with "upload" for an abandoned one, and why the others stayed.
func (s *site) collect(t *testing.T, olderThan time.Duration, dryRun bool) (removed string, kept map[string]string) {
	t.Helper()
	result := must(s.open(t).Collect(t.Context(), olderThan, dryRun))(t)
	var names []string
	for _, entry := range result.Removed {
		if entry.Digest == (digest.Digest{}) {
			entry.Source = "upload"
		}
		names = append(names, path.Base(entry.Source))
	}
	kept = map[string]string{}
	for _, k := range result.Kept {
		kept[path.Base(k.Source)] = k.Reason
	}
	return strings.Join(slices.Sorted(slices.Values(names)), ","), kept
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("got %q, want %q in it", text, part)
	}
}

// quickly returns the same store and host by a route that starts no JVM, for setting a test up.
func (s site) quickly() *site {
	if s.route == RouteShell {
		s.URI, s.route = "hdfs://"+s.root, RouteNative
	}
	return &s
}

func TestCollect(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, s *site) {
		setUp := s.quickly()
		for _, name := range []string{"ended", "old", "reused", "annotated"} {
			setUp.submitAndEnd(t, small(name))
		}
		for _, name := range []string{"elsewhere", "old elsewhere"} {
			setUp.onAnotherHost(t).submitAndEnd(t, small(name))
		}
		for _, name := range []string{"old", "reused", "old elsewhere"} {
			s.age(t, s.dirOf(small(name)), 40*day)
		}
		s.submitAndEnd(t, small("reused"))
		running := setUp.startSubmit(t, small("running"), false)
		running.object(t)
		killed, uploading := setUp.startSubmit(t, large("killed"), true), setUp.startSubmit(t, large("uploading"), true)
		killed.next(t)
		uploading.next(t)
		killed.kill()
		notes := []string{s.dirOf(small("annotated")) + "/notes", path.Join(s.root, s.user, "v1/tmp-notes/notes"), path.Join(s.root, s.user, "v2/notes")}
		for _, file := range notes {
			s.write(t, file, "mine")
		}

		before := len(s.tree(t, s.root))
		removed, kept := s.collect(t, 30*day, true)
		equal(t, "would remove", removed, "old,old elsewhere,upload")
		equal(t, "spared", len(kept), 0)
		equal(t, "files after a dry run", len(s.tree(t, s.root)), before)

		removed, kept = s.collect(t, 0, false)
		equal(t, "removed", removed, "ended,old,old elsewhere,reused,upload")
		contains(t, kept["running"], "a submit on this host")
		contains(t, kept["elsewhere"], "another host")
		contains(t, kept["annotated"], "did not make `notes`")
		equal(t, "files of the user's", len(s.named(t, "notes")), len(notes))
		equal(t, "marks of removal", len(s.named(t, "removing-")), 0)
		check(t, uploading.input.Close())
		s.expectWhole(t, uploading.object(t), large("uploading"))
		equal(t, "archives", len(s.named(t, "sparkship-")), 4)

		running.end(t)
		removed, _ = setUp.collect(t, 0, false)
		contains(t, removed, "running")
	})
}

func TestCollectKeepsWhatAnApplicationIsTaggedWith(t *testing.T) {
	t.Parallel()
	s, streaming := nativeSite(t), small("streaming")
	s.submitAndEnd(t, streaming)
	s.submitAndEnd(t, small("batch"))
	application := s.cluster.Do(t, "submit", "team-a", Tag(streaming.Digest))
	s.age(t, s.root, 90*day)

	t.Log("with no ResourceManager to ask")
	closed := hadoop.ClosedAddress(t)
	s.Overrides = map[string]string{"yarn.resourcemanager.webapp.address": closed, "yarn.resourcemanager.address": ""}
	removed, kept := s.collect(t, 0, false)
	equal(t, "removed", removed, "")
	contains(t, kept["batch"], "cannot ask the ResourceManager")

	t.Log("through Hadoop's own client")
	delete(s.Overrides, "yarn.resourcemanager.address")
	removed, kept = s.collect(t, 0, true)
	equal(t, "would remove", removed, "batch")
	contains(t, kept["streaming"], application)

	t.Log("through the REST interface")
	s.Overrides = nil
	jvms := len(s.client.Commands())
	removed, kept = s.collect(t, 0, false)
	equal(t, "removed", removed, "batch")
	contains(t, kept["streaming"], application)
	equal(t, "JVMs", len(s.client.Commands()), jvms)
	s.cluster.Do(t, "kill", application)
	removed, _ = s.collect(t, 0, false)
	equal(t, "removed after the application's end", removed, "streaming")
}

func TestCollectKeepsAllForAnApplicationWithTooManyArchives(t *testing.T) {
	s := nativeSite(t)
	s.submitAndEnd(t, small("env"))
	application := s.cluster.Do(t, "submit", TagAll)
	defer s.cluster.Do(t, "kill", application)
	removed, kept := s.collect(t, 0, false)
	equal(t, "removed", removed, "")
	contains(t, kept["env"], application)
}

// A proxy's login page, or a standby's redirect, must not pass for an empty list.
func TestCollectTrustsOnlyAListOfApplications(t *testing.T) {
	t.Parallel()
	s := nativeSite(t)
	s.submitAndEnd(t, small("env"))
	for answer, status := range map[string]int{"<html>Log in</html>": 200, "{}": 200, "": 200, `{"apps":null}`: 307, `{"apps":{}}`: 503} {
		manager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, answer)
		}))
		t.Cleanup(manager.Close)
		s.Overrides = map[string]string{"yarn.resourcemanager.webapp.address": manager.Listener.Addr().String(), "yarn.resourcemanager.address": ""}
		removed, kept := s.collect(t, 0, false)
		equal(t, "removed after "+answer, removed, "")
		contains(t, kept["env"], "cannot ask the ResourceManager")
	}
}

// The submit comes after gc has chosen the archive, and before it marks it.
func TestSubmitOfAnotherHostOvertakesCollect(t *testing.T) {
	t.Parallel()
	s, env := nativeSite(t), small("env")
	s.submitAndEnd(t, env)
	asked, answer := make(chan struct{}), make(chan struct{})
	var once sync.Once
	manager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		once.Do(func() { close(asked) })
		<-answer
		_, _ = fmt.Fprint(w, `{"apps":null}`)
	}))
	defer manager.Close()
	other := s.onAnotherHost(t).open(t)
	s.Overrides = map[string]string{"yarn.resourcemanager.webapp.address": manager.Listener.Addr().String()}
	var objects []Object
	var err error
	go func() {
		defer close(answer)
		<-asked
		objects, err = other.Ensure(t.Context(), []Archive{env.Archive})
	}()
	removed, kept := s.collect(t, 0, false)
	check(t, err)
	equal(t, "removed", removed, "")
	contains(t, kept["env"], "in the meantime")
	s.expectWhole(t, objects[0], env)
}

// The submit comes after gc has marked the archive, and before it removes it.
func TestSubmitWaitsForTheRemovalOfAnotherHost(t *testing.T) {
	t.Parallel()
	s, env := localSite(t), small("env")
	s.ensure(t, env)
	s.write(t, s.dirOf(env)+"/removing-otherhost", "")
	moved := make(chan error)
	go func() {
		time.Sleep(500 * time.Millisecond)
		moved <- os.Rename(s.dirOf(env), filepath.Join(s.CacheDir, "gone"))
	}()
	object := s.ensure(t, env)[0]
	check(t, <-moved)
	equal(t, "uploaded again", object.Uploaded, true)

	s.write(t, s.dirOf(env)+"/removing-crashedhost", "")
	s.age(t, s.dirOf(env)+"/removing-crashedhost", 2*time.Hour)
	equal(t, "uploaded for an outdated mark", s.ensure(t, env)[0].Uploaded, false)
}

func TestSubmitsRaceWithCollect(t *testing.T) {
	t.Parallel()
	for name, newSite := range map[string]func(*testing.T) *site{RouteLocal: localSite, RouteNative: nativeSite} {
		t.Run(name, func(t *testing.T) {
			s, env := newSite(t), small("raced")
			stop, collector := make(chan struct{}), s.open(t)
			var collecting sync.WaitGroup
			defer collecting.Wait()
			defer close(stop)
			collecting.Go(func() {
				for {
					select {
					case <-stop:
						return
					case <-time.After(2 * time.Millisecond):
					}
					if _, err := collector.Collect(t.Context(), 0, false); err != nil {
						t.Error(err)
					}
				}
			})
			// It goes on until gc has won often enough for the test to mean something.
			for rounds, uploads := 0, 0; rounds < 20 || uploads < 5; rounds++ {
				if rounds == 1000 {
					t.Fatalf("gc removed the archive only %d times", uploads)
				}
				p := s.startSubmit(t, env, false)
				object := p.object(t)
				if object.Uploaded {
					uploads++
				}
				time.Sleep(10 * time.Millisecond)
				s.expectWhole(t, object, env)
				p.end(t)
				time.Sleep(time.Duration(rounds%8) * 3 * time.Millisecond)
			}
		})
	}
}

func TestCollectClearsTheMarksOfHostsThatAreGone(t *testing.T) {
	t.Parallel()
	s, env := localSite(t), small("env")
	s.ensure(t, env)
	for pod := range 20 {
		s.write(t, fmt.Sprintf("%s/used-pod%d", s.dirOf(env), pod), "")
	}
	s.age(t, s.root, 5*day)
	s.ensure(t, env)
	removed, _ := s.collect(t, 30*day, false)
	equal(t, "removed", removed, "")
	equal(t, "marks of use", len(s.named(t, "used-")), 1)
}

func TestCollectUnderAFullNameQuota(t *testing.T) {
	t.Parallel()
	s := nativeSite(t)
	s.submitAndEnd(t, small("filler"))
	s.cluster.Do(t, "quota", s.root, fmt.Sprint(len(s.tree(t, s.root))), noLimit)
	s.expectFallback(t, small("env"), "The NameSpace quota (directories and files) of directory "+s.root+" is exceeded")
	removed, _ := s.collect(t, 0, false)
	equal(t, "removed", removed, "filler")
}
