package find

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// IsLocalInstall reports whether the package with the metadata directory distInfo was installed from a directory, an
// archive or a repository on this host. What comes from an index, a channel or a folder of wheels was not.
func IsLocalInstall(distInfo string) bool {
	note, err := os.ReadFile(filepath.Join(distInfo, "direct_url.json"))
	if err != nil {
		return false
	}
	var origin struct{ URL string }
	if json.Unmarshal(note, &origin) == nil && !strings.HasPrefix(origin.URL, "file:") {
		return false
	}
	// A conda package keeps the note from the host that built it.
	installer, _ := os.ReadFile(filepath.Join(distInfo, "INSTALLER"))
	return strings.TrimSpace(string(installer)) != "conda"
}
