package explain

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sparkship/envpack"
	"sparkship/internal/disk"
	"sparkship/submit/console"
)

const directoriesShown = 30

// An explainedFile is one of the user's own files, or a directory that stays behind.
type explainedFile struct {
	Path    string `json:"path"`
	Travels bool   `json:"travels"`
	Reason  string `json:"reason"`
	// Directory is set where the entry stands for all that is under it and not listed.
	Directory bool `json:"directory,omitempty"`
	root      string
}

func explainFiles(image *envpack.Image) (files []explainedFile) {
	for _, f := range image.OwnFiles() {
		files = append(files, explainedFile{f.Path, f.Travels, f.Reason, f.IsDir, f.Root})
	}
	return files
}

// A tally is what travels and stays under one directory.
type tally struct {
	travel int
	left   map[string][]string // base names, by reason
}

// fileLines sums the files up by root, and by the directories directly under it.
func fileLines(files []explainedFile) (lines []string) {
	tallies := map[string]*tally{}
	for _, f := range files {
		below, _ := disk.Below(f.root, f.Path)
		dir := f.root
		if top, _, deeper := strings.Cut(below, "/"); deeper {
			dir = path.Join(dir, top)
		}
		t := cmp.Or(tallies[dir], &tally{left: map[string][]string{}})
		if tallies[dir] = t; f.Travels {
			t.travel++
		} else {
			t.left[f.Reason] = append(t.left[f.Reason], path.Base(f.Path))
		}
	}
	dirs := slices.Sorted(maps.Keys(tallies))
	for _, dir := range dirs[:min(len(dirs), directoriesShown)] {
		t := tallies[dir]
		lines = append(lines, fmt.Sprintf("%s: %s sent", dir, console.Files(t.travel)))
		for _, reason := range slices.Sorted(maps.Keys(t.left)) {
			lines = append(lines, fmt.Sprintf("  not %s: %s", someOf(t.left[reason]), reason))
		}
	}
	if more := len(dirs) - directoriesShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more directories, which `--json` lists", more))
	}
	return lines
}

func someOf(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
