package cache

import (
	"fmt"
	"path/filepath"
	"strconv"
	"time"
)

// A build's ID is the time at which it began, so that names sort by age.

func newID() string { return formatID(time.Now()) }

func formatID(t time.Time) string { return fmt.Sprintf("%0*x", idLength, t.UnixNano()) }

func createdAt(dir string) time.Time {
	nanoseconds, _ := strconv.ParseInt(filepath.Base(dir), 16, 64)
	return time.Unix(0, nanoseconds)
}

// idAfter sorts after the IDs of builds (newest first), even if the clock has been set back.
func idAfter(builds []string) string {
	if len(builds) == 0 {
		return newID()
	}
	return max(newID(), formatID(createdAt(builds[0]).Add(1)))
}
