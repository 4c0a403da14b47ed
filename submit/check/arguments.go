package check

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sparkship/envpack/find"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/submit/job"
)

// pathsOfThisHost warns of the arguments that lead to something here, and will be looked up on another host: any
// absolute path for a driver on the cluster, and a `file:` URI, which executors read, for any job that ships.
func pathsOfThisHost(j job.Job) error {
	if !j.Ships() {
		return nil
	}
	var paths []string
	for _, argument := range j.Line.AppArgs {
		if _, value, ok := strings.Cut(argument, "="); ok && !strings.HasPrefix(argument, "/") && !strings.HasPrefix(argument, "file:") {
			argument = value
		}
		path, isURI := strings.CutPrefix(argument, "file:")
		if filepath.IsAbs(path) && (isURI || j.Invocation.ClusterMode()) && isOnlyHere(filepath.Clean(path)) && (isURI || !travels(j, path)) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return hint.Errorf("put it on HDFS, or send it with `--files` or `--ship-data` and pass its bare name",
		"an argument is a path on this host's own disk, which the cluster's nodes may not have: `%s`", strings.Join(paths, "`, `"))
}

// isOnlyHere is false for what every host has, and for a file system that others may mount.
func isOnlyHere(path string) bool {
	const lustre, gpfs = 0x0bd00bd0, 0x47504653
	top, below, _ := strings.Cut(path[1:], "/")
	var fs unix.Statfs_t
	if below == "" && !isFile(path) || slices.Contains([]string{"dev", "proc", "sys", "bin", "usr"}, top) || unix.Statfs(path, &fs) != nil {
		return false
	}
	shared := []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, lustre, gpfs}
	return !slices.Contains(shared, uint32(fs.Type))
}

func isFile(path string) bool { return !disk.Exists(path + "/.") }

// travels reports whether a path lies in the job's project, where Python's `open` finds it on a node too.
func travels(j job.Job, path string) bool {
	script, local := j.LocalScript()
	if !local {
		return false
	}
	dirs := find.ProjectDirs(filepath.Dir(disk.Resolved(script)))
	return disk.Within(dirs[len(dirs)-1], disk.Resolved(path))
}
