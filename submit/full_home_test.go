package submit

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"sparkship/e2e/testbed"
)

// The script fills a file system of its own, which bubblewrap mounts for it.
func TestAFullHomeCostsOnlyTime(t *testing.T) {
	bwrap := filepath.Join(testbed.Tool(t, "bubblewrap"), "bin", "bwrap")
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/full_home.txtar"},
		Setup: func(env *testscript.Env) error {
			env.Setenv("BWRAP", bwrap)
			return setUp(env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"venv": makeVenv},
	})
}
