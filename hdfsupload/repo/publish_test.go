package repo

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"sparkship/hdfsupload/wait"
	"sparkship/internal/digest"
)

// Later releases must read what this one writes, so the names are spelled out.
func TestPublishWritesFormatV2(t *testing.T) {
	r := newHost(t)
	const layer = "b77349bf1fa9b26d45d545d7d64dad96737e9cfbb3cbb5f5d10fb77b0fcc44ad"
	place := regexp.MustCompile(`^/ann/v2/layers/sparkship-` + layer + `-([a-z2-7]{6}-\w+-3)\.tar\.gz$`)
	id := place.FindStringSubmatch(strings.TrimPrefix(ensure(t, r, "env").Path, r.Root))[1]
	files, err := os.ReadDir(filepath.Join(r.Root, "ann/v2/images", imageOf("env").Digest.String()))
	check(t, err)
	var names []string
	for _, file := range files {
		names = append(names, regexp.MustCompile(`^manifest-[0-9a-f]{8}-[a-z2-7]{6}-\w+-4$`).ReplaceAllString(file.Name(), "MANIFEST"))
	}
	equal(t, "files", names, []string{"from-0-L2VudnMvZW52", "layers-b77349bf-" + id, "MANIFEST", "used-" + r.Leases.Host})
	equal(t, "stages", stages(t, r), nil)
}

func TestLongestNamesFitHDFS(t *testing.T) {
	r, c := newHost(t), newCopyID(digest.Digest{}, 1<<32-1, 1<<40)
	copies, keys := make([]copyID, 64), make([]key, 64)
	for i := range copies {
		copies[i], keys[i] = c, c.key()
	}
	for _, name := range []string{listMarks(layersPrefix, copies, copiesPerMark)[0], listMarks(r.runPrefix("12345678"), keys, keysPerMark)[0]} {
		if len(name) > 255 {
			t.Errorf("%d bytes: %s", len(name), name)
		}
	}
}

func TestHitMarksTheUseAndLeavesTheLayer(t *testing.T) {
	r := newHost(t)
	first := ensure(t, r, "env")
	age(t, r, 30*day)
	published := stat(t, first.Path).ModTime()
	for _, host := range []*Repo{r, otherHost(t, r)} {
		equal(t, "uploaded again", ensure(t, host, "env").Uploaded, false)
		equal(t, "the layer's time", stat(t, first.Path).ModTime(), published)
		equal(t, "the mark is new", time.Since(stat(t, inRecord(r, "env", "used-"+host.Leases.Host)).ModTime()) < day, true)
	}
}

func TestLayersAreWrittenSideBySideWithinTheLimit(t *testing.T) {
	r, image := newHost(t), imageOf("a", "b", "c", "d")
	var running, most atomic.Int32
	meet := make(chan bool)
	for d := range image.Layers {
		image.Layers[d] = Layer{Write: func(context.Context, io.Writer) error {
			if n := running.Add(1); n > most.Load() {
				most.Store(n)
			}
			defer running.Add(-1)
			select { // Each write ends only when it has met another.
			case meet <- true:
			case <-meet:
			}
			return nil
		}}
	}
	_, err := r.Publish(t.Context(), image, false)
	check(t, err)
	equal(t, "at most the workers", int(most.Load()) <= r.Workers, true)
}

func TestManyHostsPublishAtOnce(t *testing.T) {
	r := newHost(t)
	var hosts sync.WaitGroup
	for range 8 {
		host := otherHost(t, r)
		hosts.Go(func() { ensure(t, host, "code", "env") })
	}
	hosts.Wait()
	equal(t, "stages", stages(t, r), nil)
	equal(t, "later hosts agree", ensure(t, otherHost(t, r), "code", "env"), ensure(t, otherHost(t, r), "code", "env"))
}

type lineWriter func(line string)

func (w lineWriter) Write(line []byte) (int, error) {
	w(string(line))
	return len(line), nil
}

func TestMain(m *testing.M) {
	wait.Silence = 50 * time.Millisecond
	m.Run()
}

func TestWaitForAnotherSubmitIsExplained(t *testing.T) {
	r, said := newHost(t), make(chan string, 1)
	done, _, err := r.Leases.LockPacking(t.Context(), digest.Of([]byte("env")).String(), time.Now())
	check(t, err)
	var once sync.Once
	// On a busy machine other steps take long enough to be explained too.
	r.Log = zerolog.New(lineWriter(func(line string) {
		if strings.Contains(line, "another submit") {
			once.Do(func() { said <- line; done() })
		}
	}))
	ensure(t, r, "env")
	equal(t, "line", <-said, `{"level":"info","message":"waiting for another submit on this host that is packing the same layer, for at most 30m0s"}`+"\n")
}
