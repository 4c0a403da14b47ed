// Package shell is the route to any Hadoop file system through Hadoop's own FsShell. Each call starts one JVM.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"sparkship/hdfsupload/hadoopconf"
	"sparkship/hdfsupload/jvm"
	"sparkship/hdfsupload/wait"
)

const (
	// callTimeout is for a JVM that neither answers nor gives up by itself.
	callTimeout = 3 * time.Minute
	// stallTimeout lets Hadoop wait out a frozen DataNode and replace it.
	stallTimeout = 5 * time.Minute
	// slowestUpload, in bytes a second, limits a copy of local files, whose progress does not show.
	slowestUpload = 256 << 10
	// maxPaths keeps a command line well under the kernel's limit.
	maxPaths = 2000
)

// FS is one Hadoop file system.
type FS struct {
	Runner     jvm.Runner
	FileSystem hadoopconf.FileSystem
	// User is recognised as an owner even if the name has a space in it.
	User string
}

// Tool returns FsShell.
func Tool() jvm.Tool {
	return jvm.Tool{Script: "hadoop", Word: "fs", Class: "org.apache.hadoop.fs.FsShell"}
}

// command is one of FsShell's, such as ls, with the paths that it works on.
type command struct {
	name    string
	options []string
	paths   []string
	// dirMode is the mode of the directories that it makes.
	dirMode fs.FileMode
	stdin   *os.File
	stdout  io.Writer
	// limit replaces callTimeout. A command that streams has a watchdog instead.
	limit time.Duration
	// tolerated are complaints about one path that are no failure.
	tolerated []string
}

// run starts as few JVMs as the length of a command line allows.
func (f FS) run(ctx context.Context, c command) (stdout string, err error) {
	for c.paths = range slices.Chunk(c.paths, maxPaths) {
		more, err := f.runOnce(ctx, c)
		if err != nil {
			return "", err
		}
		stdout += more
	}
	return stdout, nil
}

func (f FS) runOnce(ctx context.Context, c command) (string, error) {
	if c.stdin == nil && c.stdout == nil {
		var cancel context.CancelFunc
		limit := cmp.Or(c.limit, callTimeout)
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("`fs -%s` gave no answer in %s", c.name, limit))
		defer cancel()
		defer wait.Announce(f.Runner.Log, fmt.Sprintf("`fs -%s` on `%s`", c.name, f.FileSystem), limit)()
	}
	args := append([]string{"-" + c.name}, c.options...)
	for _, p := range c.paths {
		args = append(args, f.FileSystem.String()+p)
	}
	excused := false
	stdout, err := f.Runner.Run(ctx, jvm.Call{
		Tool: Tool(), Args: args, Stdin: c.stdin, Stdout: c.stdout,
		Settings: []string{
			fmt.Sprintf("fs.permissions.umask-mode=%03o", 0o777&^(c.dirMode|0o700)),
			// Hadoop's own limits add up to many minutes. These still outlast a failover.
			"ipc.client.connect.max.retries=2", "ipc.client.connect.max.retries.on.timeouts=1",
			"ipc.client.connect.timeout=5000", "ipc.client.rpc-timeout.ms=30000", "dfs.client.failover.max.attempts=10",
			"dfs.client.retry.window.base=500",
		},
		// FsShell would go on to the next path, and wait for a dead server once more.
		Complaint: func(line string) error {
			complaint, ours := strings.CutPrefix(strings.TrimPrefix(line, "-"), c.name+": ")
			if !ours {
				return nil
			}
			if slices.ContainsFunc(c.tolerated, func(text string) bool { return strings.Contains(complaint, text) }) {
				excused = true
				return nil
			}
			return errors.New(complaint)
		},
	})
	if excused && errors.As(err, new(jvm.ExitError)) {
		err = nil
	}
	return stdout, err
}

func (f FS) do(ctx context.Context, c command) error {
	_, err := f.run(ctx, c)
	return err
}

// Mkdir implements fsys.FS.
func (f FS) Mkdir(ctx context.Context, dir string, mode fs.FileMode) error {
	return f.do(ctx, command{name: "mkdir", options: []string{"-p"}, paths: []string{dir}, dirMode: mode})
}

// Touch implements fsys.FS.
func (f FS) Touch(ctx context.Context, files []string) error {
	return f.do(ctx, command{name: "touchz", paths: files})
}

// Chmod implements fsys.FS.
func (f FS) Chmod(ctx context.Context, paths []string, mode fs.FileMode) error {
	return f.do(ctx, command{name: "chmod", options: []string{fmt.Sprintf("%03o", mode.Perm())}, paths: paths})
}

// Rename implements fsys.FS.
func (f FS) Rename(ctx context.Context, from, to string) error {
	return f.do(ctx, command{name: "mv", paths: []string{from, to}})
}

// Remove implements fsys.FS.
func (f FS) Remove(ctx context.Context, paths []string) error {
	return f.do(ctx, command{name: "rm", options: []string{"-r", "-f", "-skipTrash"}, paths: paths})
}
