package importcheck

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sparkship/envpack/host"
	"sparkship/internal/clock"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir string, namesAndTexts ...string) {
	for pair := range slices.Chunk(namesAndTexts, 2) {
		path := filepath.Join(dir, pair[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(pair[1]), 0o644))
	}
}

// newEnvironment makes a real venv, and returns a request that lacks only a script.
func newEnvironment(t *testing.T) (r Request, site string) {
	dir := t.TempDir()
	must(t, exec.Command("/usr/bin/python3", "-m", "venv", "--without-pip", dir+"/env").Run())
	sites, _ := filepath.Glob(dir + "/env/lib/python*/site-packages")
	return Request{Python: dir + "/env/bin/python", Host: host.Host{Dir: dir, CacheDir: dir + "/cache", Clock: clock.Ahead(time.Hour)}}, sites[0]
}

// verdict writes a report as `!FILE:LINE:MODULE` for what is fatal, and with `?` for what is possible.
func verdict(t *testing.T, r Request) string {
	report, err := Check(t.Context(), r)
	must(t, err)
	var words []string
	for i, problem := range append(report.Fatal, report.Possible...) {
		mark := map[bool]string{true: "!", false: "?"}[i < len(report.Fatal)]
		words = append(words, fmt.Sprintf("%s%s:%d:%s", mark, filepath.Base(problem.File), problem.Line, problem.Module))
	}
	return strings.Join(words, " ")
}

// Each job is also run: one that is refused must fail, and any other must work.
func TestVerdictsAgreeWithPython(t *testing.T) {
	t.Parallel()
	base, site := newEnvironment(t)
	write(t, site, "plain/__init__.py", "import sys\nloaded = 'x' in sys.modules", "space/here.py", "",
		"aliases/__init__.py", "from .inner import install", "aliases/inner.py", "import sys\ndef install(): sys.modules['alias'] = sys",
		"vendoring/__init__.py", "import sys\nsys.path.append(__path__[0])", "vendoring/vendored.py", "",
		"autoroot.py", "from sys import path\npath.append(path[0] + '/src')",
		"house/__init__.py", "from .session import start", "house/session.py", "import pyspark\ndef start(): pyspark.addPyFile('zipped')",
		"pyspark.py", "import sys\ndef addPyFile(name): sys.modules[name] = sys",
		"hook.pth", "import hook", "hook.py", `import sys, importlib.util as u
class Finder:
    def find_spec(name, *_): return u.spec_from_file_location(name, __file__) if name == "hooked" else None
sys.meta_path.append(Finder)`)
	for _, c := range [][]string{
		{"!job.py:2:gone !job.py:3:lost", "import os.path, time, math, plain\nimport gone.inner\nfrom lost import x\nimport gone"},
		{"!job.py:2:", "import gone\nprint 'old'"},
		{"!job.py:3:gone", "import plain\nopen('ran', 'w')\nimport gone"},
		{"!job.py:2:gone", "if __name__ == '__main__':\n import gone"},
		{"!job.py:1:gone", "import gone, sys\nsys.path.append('x')"},
		{"!job.py:2:gone", "import aliases\nimport gone"},
		{"!job.py:1:space.gone", "import space.here, space.gone"},
		{"!job.py:1:pkg.gone", "import pkg.gone", "pkg/__init__.py", ""},
		{"!c.py:1:gone", "from pkg import a", "pkg/__init__.py", "", "pkg/a.py", "from .b import c", "pkg/b/c.py", "import gone"},
		{"!a.py:1:", "import a", "a.py", "def"},
		{"!b.py:2:gone", "def f(): import a\nimport a", "a.py", "import b", "b.py", "import a\nimport gone"},
		{"!job.py:1:inside", "import inside", "src/inside.py", ""},

		{"", "try:\n import a\nexcept ImportError:\n pass", "a.py", "import gone"},
		{"", "import sys\nif sys.version_info < (3,):\n import gone"},
		{"", "import time, hooked, unused", "time.py", "import gone", "unused/data.txt", ""},
		{"", "import sys\nsys.path.append(sys.path[0] + '/lib')\nimport a", "lib/a.py", ""},
		{"", "import paths, a", "paths.py", "import os, site\nsite.addsitedir(os.path.dirname(__file__) + '/lib')", "lib/a.py", ""},
		{"?job.py:1:gone", "def f(): import gone"},
		{"?a.py:2:gone", "import a", "a.py", "if __name__ == '__main__':\n import gone"},
		{"?a.py:1:gone", "from pkg import a", "pkg/__init__.py", "a = 1", "pkg/a.py", "import gone"},
		{"?job.py:3:made", "import sys\nsys.modules['made'] = sys\nimport made"},
		{"?job.py:2:made", "open('made.py', 'w').close()\nimport made"},
		{"?job.py:3:made", "import os\nos.system('sh fetch')\nimport made", "fetch", ": >made.py"},
		{"?job.py:2:made", "__import__('pa' + str('ths'))\nimport made", "paths.py", "import sys\nsys.modules['made'] = sys"},
		{"?job.py:3:gone", "import a\na.stop()\nimport gone", "a.py", "def stop(): raise SystemExit(0)"},
		{"?job.py:3:alias", "import aliases\naliases.install()\nimport alias"},
		{"?job.py:3:zipped", "import house\nhouse.start()\nimport zipped"},
		{"?job.py:3:made", "import os\nos.rename('staged/made', 'made')\nimport made", "staged/made/__init__.py", ""},
		{"?job.py:1:vendored", "import vendoring, vendored"},
		{"?job.py:1:inside", "import autoroot, inside", "src/inside.py", ""},
		{"?job.py:1:pkg.a", "import pkg.a", "pkg/__init__.py", "__path__.append('lib')", "lib/a.py", ""},
	} {
		r, dir := base, t.TempDir()
		r.Script = dir + "/job.py"
		write(t, dir, append([]string{"job.py"}, c[1:]...)...)
		if got := verdict(t, r); got != c[0] {
			t.Errorf("got %q, want %q, for %q", got, c[0], c[1:])
		}
		if _, err := os.Stat(dir + "/ran"); err == nil {
			t.Errorf("the check has run %q", c[1])
		}
		python := exec.Command(r.Python, "-B", r.Script)
		python.Dir = dir
		if output, err := python.CombinedOutput(); (err != nil) != strings.HasPrefix(c[0], "!") {
			t.Errorf("%q ends with %v:\n%s", c[1:], err, output)
		}
	}
}

// Each name is also run, by the file that stands for it in a job.
func TestVerdictsOnMainAgreeWithPython(t *testing.T) {
	t.Parallel()
	base, site := newEnvironment(t)
	write(t, site, "tool-1.dist-info/entry_points.txt", "[console_scripts]\nmy-tool = tool:main [extra]\nmine = etl.cli:main\nstale = gone:main",
		"tool.py", "def main(): pass", "library/__init__.py", "def main(): pass")
	starter, err := os.ReadFile("../../submit/pyhook/hook/main.py")
	must(t, err)
	for _, c := range [][]string{
		{"!.:0:gone", "gone"},
		{"!.:0:my-tol", "my-tol"},
		{"!.:0:gone", "gone.cli:main"},
		{"!.:0:gone", "stale"},
		{"!.:0:etl.gone", "etl.gone", "etl/__init__.py", ""},
		{"!.:0:etl.__main__", "etl", "etl/__init__.py", ""},
		{"!.:0:etl.__main__", "etl", "etl/cli.py", ""},
		{"!.:0:etl", "etl:mian", "etl.py", "def main(): pass"},
		{"!etl.py:1:", "etl:main", "etl.py", "def"},
		{"!etl.py:2:gone", "etl", "etl.py", "if __name__ == '__main__':\n import gone"},
		{"!a.py:1:gone", "etl", "etl/__init__.py", "", "etl/__main__.py", "from . import a", "etl/a.py", "import gone"},
		{"!__init__.py:1:gone", "etl.cli", "etl/__init__.py", "import gone", "etl/cli.py", ""},
		{"!cli.py:1:gone", "mine", "lib/etl/cli.py", "import gone\nmain = print"},

		{"", "my-tool"},
		{"", "library:main"},
		{"", "mine", "lib/etl/cli.py", "def main(): pass", "mine.py", "import gone"},
		{"", "beside", "lib/x-1.egg-info/entry_points.txt", "[console_scripts]\nbeside = tool:main"},
		{"", "01-load", "01-load.py", ""},
		{"", "json.tool"},
		{"", "etl.cli", "etl/__init__.py", "from . import cli\nimport sys\nsys.path.append('more')", "more/late.py", "", "etl/cli.py", "if __name__ == '__main__':\n import late"},
		{"", "etl:main", "etl.py", "from tool import *"},
		{"", "etl:main", "etl.py", "globals()['ma' + 'in'] = print"},
		{"", "etl:Jobs.run", "etl.py", "class Jobs: run = print"},
		{"?etl.py:3:gone", "etl:main", "etl.py", "main = print\nif __name__ == '__main__':\n import gone"},
		{"?.:0:etl.cli", "etl.cli", "etl/__init__.py", "__path__.append('more')", "more/cli.py", ""},
	} {
		r, dir := base, t.TempDir()
		r.Main, r.Host.Dir, r.Host.Environ = c[1], dir, []string{"PYTHONPATH=" + dir + "/lib"}
		write(t, dir, c[2:]...)
		if got := verdict(t, r); got != c[0] {
			t.Errorf("got %q, want %q, for %q", got, c[0], c[1:])
		}
		write(t, dir, "cache/start.py", strings.Replace(string(starter), "@NAME@", r.Main, 1))
		python := exec.Command(r.Python, "-B", "cache/start.py")
		python.Dir, python.Env, python.Stdin = dir, r.Host.Environ, strings.NewReader("1")
		if output, err := python.CombinedOutput(); (err != nil) != strings.HasPrefix(c[0], "!") {
			t.Errorf("%q ends with %v:\n%s", c[1:], err, output)
		}
	}
}

func TestAHitOnMainStartsNoPython(t *testing.T) {
	t.Parallel()
	r, site := newEnvironment(t)
	r.Main = "etl"
	write(t, r.Host.Dir, "etl.py", "")
	write(t, site, "count.pth", fmt.Sprintf("import os; open(%q, 'a').write('.')", r.Host.Dir+"/starts"))
	verdict(t, r)
	must(t, os.Remove(r.Host.Dir+"/starts"))
	verdict(t, r)
	if _, err := os.Stat(r.Host.Dir + "/starts"); err == nil {
		t.Error("a hit has started Python")
	}
	must(t, os.Remove(r.Host.Dir+"/etl.py"))
	if got := verdict(t, r); got != "!.:0:etl" {
		t.Errorf("got %q once the module has gone", got)
	}
}

func TestWhatElseSuppliesModules(t *testing.T) {
	t.Parallel()
	base, _ := newEnvironment(t)
	dir := base.Host.Dir
	write(t, dir, "jobs/job.py", "import wanted", "lib/wanted/__init__.py", "", "broken/wanted.py", "import gone")
	must(t, exec.Command("sh", "-c", `cd "$0" && "$1" -m zipfile -c top.zip lib/wanted && "$1" -m zipfile -c deep.zip lib`, dir, base.Python).Run())
	base.Script = dir + "/jobs/job.py"
	for i, c := range []struct {
		want   string
		change func(*Request)
	}{
		{"!job.py:1:wanted", func(r *Request) { r.Brought = []string{dir + "/deep.zip"} }},
		{"", func(r *Request) { r.Brought = []string{dir + "/top.zip"} }},
		{"", func(r *Request) { r.Names = []string{"wanted"} }},
		{"", func(r *Request) { r.Host.Framework.Packages = []string{"wanted"} }},
		{"", func(r *Request) { r.Host.Environ = []string{"PYTHONPATH=deep.zip/lib"} }},
		{"!wanted.py:1:gone", func(r *Request) { r.Host.Environ = []string{"PYTHONPATH=broken"} }},
		{"?job.py:1:wanted", func(r *Request) { r.MayGetMore = true }},
	} {
		r := base
		c.change(&r)
		if got := verdict(t, r); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestAHitStartsNoPythonAndAChangeIsSeen(t *testing.T) {
	t.Parallel()
	r, site := newEnvironment(t)
	dir := r.Host.Dir
	r.Script = dir + "/job.py"
	write(t, dir, "job.py", "import a\ndef f(): import late", "a.py", "")
	write(t, site, "count.pth", fmt.Sprintf("import os; open(%q, 'a').write('.')", dir+"/starts"))
	want := func(text string) {
		t.Helper()
		if got := verdict(t, r); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
	want("?job.py:2:late")
	must(t, os.Remove(dir+"/starts"))
	must(t, os.RemoveAll(r.Host.ScanCache("interpreters").Path)) // Any new look would have to start Python.
	want("?job.py:2:late")
	if _, err := os.Stat(dir + "/starts"); err == nil {
		t.Error("a hit has started Python")
	}
	write(t, dir, "late.py", "")
	want("")
	write(t, dir, "a.py", "import gone")
	want("!a.py:1:gone")
	write(t, site, "gone.py", "")
	want("")
}
