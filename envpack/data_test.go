package envpack_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDataTravelsWhole(t *testing.T) {
	t.Parallel()
	w := workspaceFor(t, "")
	write(w.dir, "elsewhere/table", "outside", "home/.ssh/id_rsa", private)
	want := map[string]string{
		"model.env": "a", ".hidden": "b", "pip.conf": "c", "backup~": "d", "__pycache__/x.pyc": "e", "script.py": "#!/usr/bin/python3\n",
		"env/pyvenv.cfg": "f", strings.Repeat("long é ", 20) + "/name": "g", "inside": "-> model.env",
	}
	data := write(w.dir+"/data", ".git/config", private, "env/.env", private, ".env.local", private, "draft.tmp", private,
		"outside", "-> ../elsewhere", "keys", "-> ../home/.ssh", "up", "-> ..", "dangling", "-> /does/not/exist")
	for name, content := range want {
		write(data, name, content)
	}
	want["outside/table"] = "outside"
	w.options.Exclude = []string{"*.tmp"}
	if diff := cmp.Diff(want, contents(t, must(w.scanData(data)).Archives[0])); diff != "" {
		t.Error(diff)
	}

	for path, cause := range map[string]string{w.dir + "/home": "home directory", data + "/model.env": "neither a directory", data + "/none": "no such file"} {
		_, err := w.scanData(path)
		wantRefusal(t, err, cause)
	}
}
