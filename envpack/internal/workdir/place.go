package workdir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// By these modes Python tells a placeholder from what the job has put in its place.
const (
	fileMode     = 0o200
	unlistedMode = 0o750 | fs.ModeSticky
	closedMode   = 0o700 | fs.ModeSticky
)

// Place moves the numbered directories of code, in the assembled tree, to their places, and adds the placeholders,
// links and times. The paths are absolute. value is that of Variable; without one, the code stays where it is.
func Place(container, tree, code, value string) error {
	if value == "" {
		return nil
	}
	text, err := decode(value)
	if err != nil {
		return err
	}
	mirror := filepath.Join(container, Mirror)
	records := strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
	if err := os.RemoveAll(mirror); err != nil { // left by a process that was killed
		return err
	}
	if err := moveSlots(mirror, filepath.Join(tree, code), records); err != nil {
		return err
	}
	var link string
	var times []string
	var forPython []byte
	for _, record := range records {
		if record[0] == olderRecord || record[0] == timeRecord {
			times = append(times, record)
			continue
		}
		forPython = append(append(forPython, record...), 0)
		place := filepath.Join(mirror, filepath.Join("/", record[1:]))
		switch record[0] {
		case dirRecord, byte(Dir):
			err = os.MkdirAll(place, 0o755)
		case byte(Unlisted):
			err = errors.Join(os.MkdirAll(place, 0o755), os.Chmod(place, unlistedMode))
		case byte(Closed):
			err = errors.Join(os.MkdirAll(place, 0o755), os.Chmod(place, closedMode))
		case byte(File):
			err = create(place, fileMode)
		case byte(Empty):
			err = create(place, 0o644)
		case linkRecord:
			link = place
		case targetRecord:
			err = replaceLink(link, place)
		case dataRecord:
			err = replaceLink(link, filepath.Join(container, record[1:]))
		}
		if err != nil {
			return err
		}
	}
	setTimes(mirror, times)
	return os.WriteFile(filepath.Join(tree, planFile), forPython, 0o600)
}

// moveSlots leaves a link in each one's old place, which the import path names.
func moveSlots(mirror, code string, records []string) error {
	slots := map[string]string{}
	for _, record := range records {
		if record[0] == slotRecord {
			slots[filepath.Join(mirror, record[1:])] = filepath.Join(code, strconv.Itoa(len(slots)+1))
		}
	}
	for _, place := range slices.Sorted(maps.Keys(slots)) { // A parent comes first.
		if err := os.MkdirAll(filepath.Dir(place), 0o755); err != nil {
			return err
		}
		_ = os.Remove(place) // An empty directory of the parent's.
		if err := errors.Join(os.Rename(slots[place], place), os.Symlink(place, slots[place])); err != nil {
			return err
		}
	}
	return nil
}

// create leaves a file alone that has travelled after all, as a library that native code needs.
func create(place string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(place), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(place, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func replaceLink(link, target string) error {
	if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
		return err
	}
	_ = os.Remove(link) // In the code it leads to a numbered directory.
	return os.Symlink(target, link)
}
