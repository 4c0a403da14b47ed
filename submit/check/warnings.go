package check

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sparkship/confgen"
	"sparkship/envpack/find"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/lazy"
)

// warnOfUnfitPython only warns, because a job that sends no function to the executors may still run.
func (j Job) warnOfUnfitPython() {
	var minor int
	_, err := fmt.Sscanf(j.PythonVersion, "3.%d", &minor)
	if err != nil || j.Host.Framework.RunsOn(minor) {
		return
	}
	oldest, newest := j.SparkVersion.Pythons()
	fits := fmt.Sprintf("3.%d or newer", oldest)
	if newest != 0 {
		fits = fmt.Sprintf("3.%d to 3.%d", oldest, newest)
	}
	j.Host.Warning(hint.Errorf("make the environment with Python "+fits+"; for a build, choose it with `--ship-python`",
		"the job will probably fail: %s has Python 3.%d, and Spark %s needs %s",
		j.Environment, minor, j.SparkVersion, fits))
}

// exactPin matches `pyspark==3.4.1` and `pyspark~=3.4.0` outside a comment. It captures `3.4.1` and `3.4`.
var exactPin = lazy.Regexp(`(?im)^(?:[^#\n]*[\s"'\x{feff}])?pyspark(?:\[.*\])? *[=~]= *((\d+\.\d+)\.[\d*]+)`)

// warnOfOtherPySpark warns if the project pins a pyspark that this Spark cannot be.
func (j Job) warnOfOtherPySpark() {
	if j.Script == "" || j.SparkVersion.Major == 0 {
		return
	}
	for _, dir := range find.UpToProject(j.Script, j.Host.Home()) {
		for _, file := range []string{dir + "/requirements.txt", dir + "/pyproject.toml"} {
			pin := exactPin().FindStringSubmatch(disk.Head(file, 64<<10))
			if pin != nil && pin[2] != j.SparkVersion.String() {
				j.Host.Warning(hint.Errorf("test the job with this Spark's pyspark and pin that, or submit with the other Spark",
					"`%s` asks for pyspark %s, but the job gets the pyspark of Spark %s", file, pin[1], j.SparkVersion))
				return
			}
		}
	}
}

// warnOfLocalArguments warns of the arguments that lead to something here, and will be looked up on another host: a
// `file:` URI, which executors read, and for a driver on the cluster any absolute path outside the project.
func (j Job) warnOfLocalArguments() {
	var paths []string
	for _, argument := range j.Invocation.AppArgs {
		if _, value, ok := strings.Cut(argument, "="); ok && !strings.HasPrefix(strings.TrimPrefix(argument, "file:"), "/") {
			argument = value
		}
		path, isURI := strings.CutPrefix(argument, "file:")
		if filepath.IsAbs(path) && (isURI || j.Invocation.ClusterMode() && !j.travels(path)) && isOnlyHere(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	if len(paths) > 0 && j.Invocation.Manager() != confgen.Local {
		j.Host.Warning(hint.Errorf("put it on HDFS, or send it with `--files` or `--ship-data` and pass its bare name",
			"an argument is a path on this host's own disk, which the cluster's nodes may not have: `%s`",
			strings.Join(paths, "`, `")))
	}
}

// travels reports whether a path lies in the job's project, where Python's `open` finds it on a node too.
func (j Job) travels(path string) bool {
	dirs := find.UpToProject(disk.Resolved(j.Script), j.Host.Home())
	return disk.Within(dirs[len(dirs)-1], disk.Resolved(path))
}

// isOnlyHere is false for what every host has, and for a file system that others may mount.
func isOnlyHere(path string) bool {
	top, below, _ := strings.Cut(filepath.Clean(path)[1:], "/")
	var fs unix.Statfs_t
	if below == "" || slices.Contains([]string{"dev", "proc", "sys", "bin", "usr"}, top) || unix.Statfs(path, &fs) != nil {
		return false
	}
	const lustre, gpfs = 0x0bd00bd0, 0x47504653
	shared := []uint32{
		unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC,
		lustre, gpfs,
	}
	return !slices.Contains(shared, uint32(fs.Type))
}
