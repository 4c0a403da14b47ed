package envpack_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sparkship/envpack"
	"sparkship/envpack/assembly"
)

// describeTree prints a line for each entry that Python's own walk finds, through the links to the code. It leaves out
// bytecode, and what only a launcher or only a single archive needs.
const describeTree = `
import hashlib, os, re, sys
def walk(top):
    for dir, dirs, files in os.walk(top):
        for name in sorted(dirs + files):
            path = os.path.join(dir, name)
            if re.search(r"__pycache__|/manifest.json$|/.sparkship/(glibc|links)|sparkship.move", path):
                continue
            if os.path.isfile(path):
                yield path, hashlib.md5(open(path, "rb").read()).hexdigest()
            else:
                yield path, ""
                if os.path.islink(path) and "/.sparkship/code/" in path:
                    yield from walk(path)
os.chdir(sys.argv[1])
for line in sorted(walk(".")):
    print(*line)`

func TestAssembly(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	write(w.site, "pkg/__init__.py", "", "pkg/link.py", "-> ../other/é.py", "other/é.py", "")
	check(os.Mkdir(w.site+"/pkg/empty", 0o755))
	project := write(w.dir+"/project", "mine/__init__.py", "print('mine')", "mine/tool.sh", "#!/bin/sh\necho tool")
	check(os.Chmod(project+"/mine/tool.sh", 0o755))
	w.setenv("PYTHONPATH=" + project)
	w.options.Data = []envpack.Data{{Path: write(w.dir+"/models", "small/table", "rows", "latest", "-> a"), Alias: "models"}}
	hollow(w.dir+"/models/a", "a", 33<<20)
	hollow(w.dir+"/models/b", "b", 33<<20)
	bundle := w.scan()
	shipped := ship(t, bundle)
	each := func(name string, hardLinks bool, test func(n *node)) {
		t.Run(name, func(t *testing.T) {
			shipped.renew(bundle, hardLinks)
			test(&node{t, shipped.root})
		})
	}
	const works = "import mine, ssl; print(open('models/small/table').read())"
	wantStop := func(n *node, cause string) {
		n.Helper()
		stdout, stderr, err := n.try(nil, nodePython, "-c", works)
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 125 || stdout != "" || !strings.Contains(stderr, cause) {
			n.Errorf("want a stop that names %s: %v\n%s%s", cause, err, stdout, stderr)
		}
	}

	unpack(t, bundle.Merged(), shipped.root+"/whole")
	whole := shipped.run(nil, "/whole/bin/python", "-c", describeTree, "/whole")
	data := run(t, nil, systemPython, "-c", describeTree, w.dir+"/models")
	for name, hardLinks := range map[string]bool{"hard links": true, "symbolic links": false} {
		each("the tree is the scanned one, with "+name, hardLinks, func(n *node) {
			for dir, want := range map[string]string{envpack.EnvAlias: whole, "models": data} {
				if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(n.run(nil, nodePython, "-c", describeTree, dir), "\n")); diff != "" {
					n.Error(diff)
				}
			}
			n.want("True True", "import os, pkg; print(os.path.islink(pkg.__file__) != "+map[bool]string{true: "True", false: "False"}[hardLinks]+
				", os.path.samefile('sparkship_env/bin/python', '/proc/self/exe'))")
			n.want("mine\ntool\nFalse", `
import mine, os, subprocess
print(subprocess.getoutput(repr(mine.__path__[0] + "/tool.sh")))
print(os.access(mine.__file__, os.X_OK))
open(mine.__file__, "w").write("overwritten " + "by the job")`)
			n.wantNowhere("overwritten by the job")
		})
	}
	each("workers race", false, func(n *node) {
		got := n.run(nil, "/bin/sh", "-c", `for i in 1 2 3 4 5 6; do "$@" & done; wait`, "sh", nodePython, "-c", "import mine")
		if got+"\n" != strings.Repeat("mine\n", 6) {
			n.Errorf("printed %q", got)
		}
	})
	each("a worker is killed half way", false, func(n *node) {
		// Each is killed a little further on.
		for _, reached := range []string{".sparkship-lock", "models", ".sparkship-tree/base", ".sparkship-tree/.sparkship/code"} {
			n.run(nil, "/bin/sh", "-c", `"$2" -c 'import signal; signal.pause()' & until [ -e "$1" ] || [ -L "$2" ]; do :; done; kill -9 $!`, "sh", reached, nodePython)
		}
		n.want("mine\nrows", works)
	})
	each("the archives are real directories, as on Kubernetes", true, func(n *node) {
		for _, a := range bundle.Archives {
			link := filepath.Join(n.root, container, a.Alias)
			target := must(os.Readlink(link))
			check(os.Remove(link))
			run(n.T, nil, "cp", "-al", n.root+target, link)
		}
		n.want("mine\nrows", works)
		n.want("mine\nrows", works)
	})
	each("it starts from PATH, and as python3", false, func(n *node) {
		if got := n.run([]string{"PATH=" + container + "/sparkship_env/bin"}, "/bin/sh", "-c", "cd /; python3 -c 'import mine'"); got != "mine" {
			n.Errorf("printed %q", got)
		}
	})
	each("a missing layer is named", false, func(n *node) {
		for _, a := range bundle.Archives[1:] {
			n.renew(bundle, false)
			check(os.Remove(filepath.Join(n.root, container, a.Alias)))
			wantStop(n, a.Alias)
		}
	})
	each("a layer that has lost a file is named", false, func(n *node) {
		code := bundle.Archives[slices.IndexFunc(bundle.Archives, func(a *envpack.Archive) bool { return a.Kind == envpack.Code })]
		check(filepath.WalkDir(filepath.Join(n.root, "file cache", code.Digest.String(), "unpacked", assembly.CodeDir), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && filepath.Base(path) == "tool.sh" {
				err = os.Remove(path)
			}
			return err
		}))
		wantStop(n, code.Alias)
	})
}
