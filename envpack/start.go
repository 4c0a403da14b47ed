package envpack

import (
	"encoding/json"
	"path"
	"slices"
	"strconv"

	"sparkship/envpack/assembly"
	"sparkship/internal/disk"
)

// A Start is what it takes to start an image's job again, besides the image's files. It is stored in the manifest's
// JSON, so it counts in the digest. A node has no use for it.
type Start struct {
	// Main is what runs in a script's place.
	Main string `json:"main,omitempty"`
	// Variables names those that the project sets. Their values may be secrets, so they are only ever in Settings.
	Variables []string `json:"variables,omitempty"`
	// Settings is the file that sets them. A request gives its path. An image has its name in the manifest's Files, or
	// "" if it does not travel.
	Settings string `json:"settings,omitempty"`
}

type storedManifest struct {
	Manifest
	Start Start `json:"start,omitzero"`
}

// StartOf reads the Start of a manifest that assembly.Parse has accepted.
func StartOf(manifestJSON []byte) Start {
	var stored storedManifest
	_ = json.Unmarshal(manifestJSON, &stored)
	return stored.Start
}

// describeStart needs the manifest's Files.
func (im *Image) describeStart() Start {
	start := im.request.Start
	file := start.Settings
	if start.Settings = ""; im.layout == nil {
		start.Main = "" // With no environment, no code travels.
		return start
	}
	for i, root := range im.layout.Own.Slots {
		below, inside := disk.Below(root, disk.Resolved(file))
		name := path.Join(strconv.Itoa(i+1), below)
		if file != "" && inside && slices.ContainsFunc(im.Manifest.Files, func(f assembly.File) bool { return f.Name == name }) {
			start.Settings = name
		}
	}
	return start
}
