package gitignore

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAgreesWithGit(t *testing.T) {
	top := t.TempDir()
	repository := filepath.Join(top, "repository")
	files := strings.Fields("a.key keep.key d/a.key d/keep.key d/a.json e/d/a.json top e/top out/x e/out/x/keep.key f/out " +
		"in/x in/kept e/local e/g/local local {a,b} a outer #c d/e/f/deep")
	content := map[string]string{
		"../.gitignore": "outer\n",
		".gitignore":    "\ufeff*.key\r\n!keep.key\r\n\r\n#c\r\nd/*.json \r\n/top\r\nout/\r\nin/**\r\n!in/kept\r\n{a,b}\r\nd/**/deep",
		"e/.gitignore":  "/local\n",
	}
	for _, file := range files {
		content[file] = ""
	}
	for file, text := range content {
		file = filepath.Join(repository, file)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	git := exec.Command("sh", append([]string{"-c", `git init -q && git check-ignore "$@"`, "sh"}, files...)...)
	git.Dir, git.Env = repository, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + top}
	want, err := git.Output()
	if err != nil {
		t.Fatal(err)
	}
	var rules Rules
	var got strings.Builder
	for _, file := range files {
		if rules.Ignore(filepath.Join(repository, file), false) {
			got.WriteString(file + "\n")
		}
	}
	if got.String() != string(want) {
		t.Errorf("we ignore:\n%sgit ignores:\n%s", &got, want)
	}
}
