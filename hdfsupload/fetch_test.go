package hdfsupload

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestFileOutsideTheStore(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, s *site) {
		file, to, config := s.root+"/env.zip", filepath.Join(t.TempDir(), "copy"), s.Config
		config.URI += "/env.zip"
		s.write(t, file, "first")
		equal(t, "a new file has a version", must(OpenFile(t.Context(), config))(t).Version != "", s.route != RouteShell)

		s.age(t, file, time.Hour)
		opened := must(OpenFile(t.Context(), config))(t)
		check(t, opened.Save(t.Context(), to))
		equal(t, "the copy", string(must(os.ReadFile(to))(t)), "first")
		if s.route == RouteShell {
			return // The rest is the same on every route, and not worth its JVMs.
		}
		s.write(t, file, "later")
		equal(t, "same version", must(OpenFile(t.Context(), config))(t).Version == opened.Version, false)
		contains(t, fmt.Sprint(opened.Save(t.Context(), to)), "changed while it was read")
		_, err := OpenFile(t.Context(), s.Config)
		contains(t, fmt.Sprint(err), "it is a directory")
		s.remove(t, file)
		_, err = OpenFile(t.Context(), config)
		contains(t, fmt.Sprint(err), "no such file")
	})
}
