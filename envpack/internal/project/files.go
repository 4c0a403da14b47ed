package project

import (
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/workdir"
)

// A File is one of the user's own that travels, or a file or a directory that does not.
type File struct {
	// Path lies under Root.
	Path, Root     string
	Travels, IsDir bool
	// Reason has words that follow "because".
	Reason string
}

// Files lists what has been decided, sorted by path.
func (s *Selection) Files() []File {
	files := make([]File, 0, len(s.sent)+len(s.Left))
	for _, it := range s.sent {
		source := path.Join(it.dir.path, path.Base(it.Name))
		files = append(files, File{Path: source, Travels: true, Reason: s.whySent(it, source)})
	}
	for _, left := range s.Left {
		files = append(files, File{Path: left.Path, IsDir: left.Form != workdir.File && left.Form != workdir.Empty, Reason: string(left.Reason)})
	}
	for i := range files {
		files[i].Root = s.picker.rootOf(files[i].Path).path
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

func (s *Selection) whySent(it *item, source string) string {
	switch {
	case it == s.picker.script:
		return "it is the script"
	case it.included:
		return "it is included"
	case s.picker.inWholeProject(source) && !it.ignored && it.size <= maxFile:
		return "it is in the project"
	case it.dir.inPackage || it.takenAs >= asPackaged:
		return "it is in a package"
	case it.takenAs == asImported || isModule(path.Base(source)):
		return "the job may import it"
	}
	return "the job names it"
}
