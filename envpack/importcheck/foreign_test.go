package importcheck

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"sparkship/e2e/testbed"
	"sparkship/envpack/host"
)

func pandasEnvironment(t *testing.T) string {
	return testbed.Fixture(t, "importcheck-pandas", `/usr/bin/python3 -m venv "$1" && "$1/bin/pip" install --quiet pandas pyarrow`)
}

func pythonFiles(t *testing.T, dir, pattern string) []string {
	names, err := doublestar.Glob(os.DirFS(dir), pattern, doublestar.WithNoFollow())
	must(t, err)
	slices.Sort(names)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// Modules of installed packages are run as scripts, with no network and nothing to write to but an empty /tmp.
func TestNoInstalledModuleThatRunsIsRefused(t *testing.T) {
	testbed.Exhaustive(t)
	bwrap := testbed.Tool(t, "bubblewrap") + "/bin/bwrap"
	h := host.Host{Dir: "/", CacheDir: t.TempDir()}
	var ran, warned, lacking, caught int
	for _, env := range []string{testbed.Tool(t, "installers"), testbed.Tool(t, "conda"), pandasEnvironment(t)} {
		scripts := pythonFiles(t, env, "lib/python3.??/site-packages/**/[a-z]*.py")
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(scripts), func(i, j int) { scripts[i], scripts[j] = scripts[j], scripts[i] })
		for _, script := range scripts[:250] {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			run := exec.CommandContext(ctx, bwrap, "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--tmpfs", "/run", "--tmpfs", "/tmp",
				"--ro-bind", env, env, "--dev", "/dev", "--proc", "/proc", "--chdir", "/tmp", env+"/bin/python", "-B", script)
			run.Env = []string{"HOME=/tmp"}
			output, failure := run.CombinedOutput()
			cancel()
			if failure != nil && !bytes.Contains(output, []byte("\nModuleNotFoundError")) {
				continue
			}
			report, err := Check(t.Context(), Request{Host: h, Python: env + "/bin/python", Script: script})
			must(t, err)
			if failure != nil {
				lacking, caught = lacking+1, caught+min(1, len(report.Fatal))
				continue
			}
			ran, warned = ran+1, warned+min(1, len(report.Possible))
			if len(report.Fatal) > 0 {
				t.Errorf("%s runs, but is refused for %+v", script, report.Fatal)
			}
		}
	}
	t.Logf("%d scripts run, and %d of them get a warning; %d lack a module, and %d of them are stopped", ran, warned, lacking, caught)
	if ran < 200 {
		t.Errorf("only %d scripts run", ran)
	}
}

func TestNoExampleOfSparksIsRefused(t *testing.T) {
	testbed.Exhaustive(t)
	h := host.Host{Dir: "/", CacheDir: t.TempDir(), Framework: host.Framework{Packages: []string{"pyspark", "py4j"}}}
	python := pandasEnvironment(t) + "/bin/python"
	for _, spark := range []string{"spark3", "spark4"} {
		examples := pythonFiles(t, testbed.Tool(t, spark), "examples/**/*.py")
		var warned []string
		for _, script := range examples {
			report, err := Check(t.Context(), Request{Host: h, Python: python, Script: script})
			if must(t, err); len(report.Fatal) > 0 {
				t.Errorf("%s is refused for %+v", script, report.Fatal)
			} else if len(report.Possible) > 0 {
				warned = append(warned, filepath.Base(script))
			}
		}
		t.Logf("%s: %d examples, with warnings for: %s", spark, len(examples), strings.Join(warned, " "))
		if len(examples) < 100 {
			t.Errorf("%s has only %d examples", spark, len(examples))
		}
	}
}
