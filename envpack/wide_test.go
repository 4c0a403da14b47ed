package envpack_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"sparkship/e2e/testbed"
)

func TestWidelyUsedPackagesGiveThisHostsAnswers(t *testing.T) {
	testbed.Exhaustive(t)
	environments := fixture(t, "wide", `set -- "$1" `+shellquote.Join(testbed.Tool(t, "installers")+"/bin/uv")+"\n"+
		string(must(os.ReadFile("testdata/wide/install.sh"))))
	work := must(filepath.Abs("testdata/wide/work.py"))
	for _, kind := range []string{"venv", "conda"} {
		t.Run(kind, func(t *testing.T) {
			w := workspaceFor(t, filepath.Join(environments, kind))
			w.setenv("PATH=/usr/bin:/bin")
			here := run(t, w.options.Host.Environ, w.prefix+"/bin/python", "-B", work, kind)
			if strings.Contains(here, "FAILED") {
				t.Fatalf("on this host:\n%s", here)
			}
			image := w.scan()
			wantNotices(t, image)
			node := ship(t, image)
			for _, glibc := range glibcs {
				m := node.on(image, glibc, yarnContainer)
				write(m.dir, "work.py", string(must(os.ReadFile(work))))
				there, stderr, err := m.try("work.py", kind)
				lines := strings.Split(there, "\n")
				for line := range strings.SplitSeq(here, "\n") {
					if !slices.Contains(lines, line) {
						t.Errorf("glibc %s lacks: %s", glibc, line)
					}
				}
				if err != nil || there != here {
					t.Errorf("on glibc %s: %v\n%s\n%s", glibc, err, there, stderr)
				}
				t.Logf("glibc %s: %d packages", glibc, len(lines))
			}
		})
	}
}
