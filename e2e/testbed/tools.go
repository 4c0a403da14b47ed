// Package testbed gives tests the real programs and servers that they run against.
package testbed

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// startDir is read before a test can leave it. The sources' own paths are no guide, since make builds with -trimpath.
var startDir, _ = os.Getwd()

// Root returns the top of the checkout in which this program was started.
func Root() string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "e2e", "tools")); err == nil {
			return dir
		}
	}
	panic("run this inside a checkout of sparkship, not in " + startDir)
}

// Slow leaves a test out of `go test -short`, which installs nothing and starts no server.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real tools or servers")
	}
}

// Exhaustive leaves a test to `make test-all`, for what would not fit in CI's time.
func Exhaustive(t testing.TB) {
	t.Helper()
	Slow(t)
	if os.Getenv("E2E_EXHAUSTIVE") == "" {
		t.Skip("runs under `make test-all`, or with E2E_EXHAUSTIVE=1")
	}
}

// Tool installs one of e2e/tools' tools if it is missing, and returns its directory.
func Tool(t testing.TB, name string) string {
	t.Helper()
	Slow(t)
	var stderr strings.Builder
	cmd := exec.Command(filepath.Join(Root(), "e2e", "tools"), name)
	cmd.Stderr = &stderr
	dir, err := cmd.Output()
	if err != nil {
		t.Fatalf("installing %s: %v\n%s", name, err, &stderr)
	}
	return strings.TrimSpace(string(dir))
}

// Installer returns the program of one of the Python installers and project tools.
func Installer(t testing.TB, name string) string {
	t.Helper()
	tool := map[string]string{"pipenv": "lockers", "pdm": "lockers", "pixi": "pixi", "conda-lock": "conda-lock"}[name]
	return filepath.Join(Tool(t, cmp.Or(tool, "installers")), "bin", name)
}

// Prefetch starts installing a slow tool, so that other tests run meanwhile. Tool waits for it, and reports a failure.
func Prefetch(t testing.TB, name string) {
	t.Helper()
	Slow(t)
	cmd := exec.Command(filepath.Join(Root(), "e2e", "tools"), name)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
}
