package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sparkship/e2e/testbed"
)

// rerunsInOwnNetwork is for a test with a server or a client that might reach beyond this machine. It runs the test again
// where loopback is the only interface, and returns true; in that run it returns false. Tools must be installed before.
func rerunsInOwnNetwork(t *testing.T) bool {
	t.Helper()
	const inside = "E2E_OWN_NETWORK"
	if os.Getenv(inside) != "" {
		return false
	}
	binary := begin(t)
	for _, tool := range []string{"hadoop", "python", "spark3", "spark4"} {
		testbed.Tool(t, tool)
	}
	rerun := exec.CommandContext(t.Context(), filepath.Join(testbed.Tool(t, "bubblewrap"), "bin", "bwrap"), "--dev-bind", "/", "/",
		"--unshare-net", "--die-with-parent", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	rerun.Env = append(os.Environ(), inside+"=1", "E2E_BINARY="+binary)
	output, err := rerun.CombinedOutput()
	if t.Logf("%s", output); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("the test did not pass in its own network: %v", err)
	}
	return true
}
