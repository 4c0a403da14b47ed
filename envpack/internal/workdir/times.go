package workdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A Time says when a file or a directory was last changed on the submitting host.
type Time struct {
	Path        string
	Nanoseconds int64
	// Size, unless it is 0, is what a placeholder gives as its own.
	Size int64
}

func (t Time) record() string { return strconv.FormatInt(t.Nanoseconds, 36) + t.Path }

// setTimes passes over what is missing, as a file is that `exclude` has taken from a package.
func setTimes(mirror string, records []string) {
	for _, record := range records {
		digits, path, _ := strings.Cut(record[1:], "/")
		nanoseconds, _ := strconv.ParseInt(digits, 36, 64)
		set := func(place string) { _ = os.Chtimes(place, time.Time{}, time.Unix(0, nanoseconds)) }
		if record[0] == timeRecord {
			set(filepath.Join(mirror, filepath.Join("/", path)))
			continue
		}
		_ = filepath.WalkDir(mirror, func(place string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type() != fs.ModeSymlink { // A link may lead out of the container.
				set(place)
			}
			return nil
		})
	}
}
