package envpack

import (
	"path"
	"slices"
	"strconv"

	"sparkship/envpack/assembly"
	"sparkship/internal/disk"
)

// A Start is what it takes to start an image's job again.
type Start = assembly.Start

// describeStart needs the manifest's Files.
func (im *Image) describeStart() Start {
	asked := im.request.Start
	if im.layout == nil {
		return Start{Variables: asked.Variables} // With no environment, no code travels.
	}
	start := Start{Main: asked.Main, Variables: asked.Variables}
	if asked.Settings == "" {
		return start
	}
	file := disk.Resolved(asked.Settings)
	for i, root := range im.layout.Own.Slots {
		below, inside := disk.Below(root, file)
		name := path.Join(strconv.Itoa(i+1), below)
		if inside && slices.ContainsFunc(im.Manifest.Files, func(f assembly.File) bool { return f.Name == name }) {
			start.Settings = name
		}
	}
	return start
}
