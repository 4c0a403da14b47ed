package shell

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/hadoopconf"
)

// Look implements fsys.FS. FsShell takes its arguments in order, and fsys.Children is a pattern to it.
func (f FS) Look(ctx context.Context, steps ...[]string) (fsys.Listing, error) {
	var patterns []string
	for _, p := range slices.Concat(steps...) {
		if dir, list := fsys.ChildrenOf(p); list {
			patterns = append(patterns, dir)
		}
		patterns = append(patterns, p)
	}
	listing, err := f.run(ctx, command{
		name: "ls", options: []string{"-d"}, paths: patterns,
		tolerated: []string{
			"No such file or directory", "Permission denied", "is not a directory", "AccessDenied",
			// A mount table cannot describe its own directories to a user who has no account on this machine.
			"no primary group",
		},
	})
	if err != nil {
		return nil, err
	}
	return parseListing(listing, f.User), nil
}

// parseListing reads lines such as
//
//	drwxr-x---+  - ann domain users          0 2026-03-01 09:30 hdfs://cluster/user/ann
func parseListing(listing, user string) fsys.Listing {
	format := regexp.MustCompile(`(?m)^([-d])([-rwxtT]{9})(\+?) +\S+ (.*?) +(\d+) (\d{4}-\d\d-\d\d \d\d:\d\d) (.+)$`)
	seen := fsys.Listing{}
	for _, fields := range format.FindAllStringSubmatch(listing, -1) {
		kind, permissions, acl, ownerAndGroup, size, modified, uri := fields[1], fields[2], fields[3], fields[4], fields[5], fields[6], fields[7]
		info := fsys.Info{Mode: parseMode(kind, permissions), Owner: user, ACL: acl != ""}
		if !strings.HasPrefix(ownerAndGroup+" ", user+" ") {
			info.Owner, _, _ = strings.Cut(ownerAndGroup, " ")
		}
		info.Size, _ = strconv.ParseInt(size, 10, 64)
		info.ModTime, _ = time.Parse("2006-01-02 15:04", modified)
		_, p := hadoopconf.SplitURI(uri)
		seen[path.Clean(p)] = info
	}
	return seen
}

func parseMode(kind, permissions string) (mode fs.FileMode) {
	for i, c := range permissions {
		if c != '-' && c != 'T' {
			mode |= 0o400 >> i
		}
		if c == 't' || c == 'T' {
			mode |= fs.ModeSticky
		}
	}
	if kind == "d" {
		mode |= fs.ModeDir
	}
	return mode
}
