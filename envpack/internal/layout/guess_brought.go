package layout

import (
	"archive/zip"
	"path"
	"strings"

	"sparkship/internal/disk"
)

// Script is a job's main file, and what the job has Spark send. That keeps its meaning, so no copy of ours may shadow it.
type Script struct {
	Path string
	// PyFiles are on the job's import path, and Beside in its working directory. They map a name there to a path on
	// this host, or to "".
	PyFiles, Beside map[string]string
}

// bringsModule reports whether the job has its own version of a module in dir. zipped gives zipMembers.
func (s Script) bringsModule(dir, module string, zipped func() map[string]bool) bool {
	_, asFile := s.PyFiles[module+".py"]
	_, asZip := s.PyFiles[module+".zip"]
	_, asArchive := s.Beside[module]
	source := path.Join(dir, module+".py")
	other, beside := s.Beside[module+".py"]
	return asFile || asZip || beside && disk.Resolved(other) != disk.Resolved(source) || asArchive && !disk.Exists(source) ||
		zipped()[module+".py"] || zipped()[module+"/__init__.py"]
}

// zipMembers returns the names inside those of PyFiles that are zips on this host.
func (s Script) zipMembers() map[string]bool {
	members := map[string]bool{}
	for _, file := range s.PyFiles {
		if archive, err := zip.OpenReader(file); err == nil {
			for _, member := range archive.File {
				members[member.Name] = true
			}
			_ = archive.Close()
		}
	}
	return members
}

// bringsEntry reports whether an entry of sys.path leads into something that the job has in its working directory.
func (s Script) bringsEntry(workingDir, entry string) bool {
	below, inWorkingDir := disk.Below(disk.Resolved(workingDir), entry)
	top, _, _ := strings.Cut(below, "/")
	_, beside := s.Beside[top]
	_, isPyFile := s.PyFiles[path.Base(entry)]
	return inWorkingDir && beside || isPyFile
}
