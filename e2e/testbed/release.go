package testbed

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// FirstRelease returns the program sparkship 0.1.0, built once from this repository's history.
func FirstRelease(t *testing.T) string {
	t.Helper()
	if exec.Command("git", "-C", Root(), "cat-file", "-e", "73cb4e6").Run() != nil {
		t.Skip("this checkout has no history to build 0.1.0 from")
	}
	return filepath.Join(Fixture(t, "sparkship-0.1.0", `mkdir -p "$1/source"
		git -C "$(git rev-parse --show-toplevel)" archive 73cb4e6 | tar -x -C "$1/source"
		cd "$1/source" && CGO_ENABLED=0 go build -o ../sparkship . && rm -rf "$1/source"`), "sparkship")
}
