package install

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/pipspec"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// A folder of packages is an index: a newer version in it must not change a job. So the inputs
// of a build are only the files that it took from there.

// NoteWheelhouses notes the places among links that are on this host: folders of packages, indexes, and pages of links.
func (j *Job) NoteWheelhouses(links ...string) {
	for _, link := range links {
		dir, local := pipspec.LocalPath(link)
		if !local || dir == "" {
			continue
		}
		if dir = disk.Absolute(j.workDir(), dir); strings.HasSuffix(dir, ".html") {
			dir = filepath.Dir(dir)
		}
		for _, path := range append(disk.Glob(dir, "*"), disk.Glob(dir, "*/*")...) {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && j.offered[path] == nil && !disk.Within(j.Scratch, path) {
				j.offered[path] = info
			}
		}
	}
}

// watchWhatWasTaken watches the files in the wheelhouses that are named after an installed package.
func (j *Job) watchWhatWasTaken(ctx context.Context) error {
	var taken []string
	for _, installed := range j.distributions() {
		if !j.inherited[installed] && installed.URL == "" && installed.Installer != ourName {
			taken = append(taken, pipspec.Normalize(installed.Name+"-"+installed.Version+"-"))
		}
	}
	for _, record := range disk.Glob(j.Dir, "conda-meta/*.json") {
		taken = append(taken, pipspec.Normalize(strings.TrimSuffix(filepath.Base(record), "json")))
	}
	for path, before := range j.offered {
		name := pipspec.Normalize(filepath.Base(path))
		if !slices.ContainsFunc(taken, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		if err := j.Watch(ctx, inputs.File, path); err != nil {
			return err
		}
		if now, err := os.Stat(path); err != nil || !os.SameFile(before, now) || !now.ModTime().Equal(before.ModTime()) {
			return hint.Errorf("wait until it has been written, and submit again", "`%s` changed while it was being installed", path)
		}
	}
	return nil
}
