// Package jvm runs Hadoop's own command-line programs against the cluster that Spark sees.
package jvm

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"sparkship/hdfsupload/hadoopconf"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/hint"
	"sparkship/internal/proc"
)

// Tool is one of Hadoop's programs, under its two names.
type Tool struct {
	// Script and Word start it where Hadoop is installed, as in `hadoop fs`.
	Script, Word string
	// Class and ClassWords start it from Spark's jars.
	Class      string
	ClassWords []string
}

// Runner starts tools.
type Runner struct {
	Conf      *hadoopconf.Conf
	Environ   environ.Vars
	SparkHome string
	// Krb5Conf is passed on, as Java does not read KRB5_CONFIG.
	Krb5Conf string
	Log      zerolog.Logger
}

// Call is one run of a tool.
type Call struct {
	Tool Tool
	// Settings are KEY=VALUE, and visible to other users.
	Settings []string
	Args     []string
	Stdin    *os.File
	// Stdout, if set, gets the output in place of Run's caller.
	Stdout io.Writer
	// Complaint is given each line of stderr. An error from it ends the run at once.
	Complaint func(line string) error
}

// Command returns the words that start a tool. Hadoop's script comes first, since it knows the vendor's connectors.
func (r Runner) Command(tool Tool) ([]string, error) {
	if script, ok := r.Environ.Program(tool.Script, filepath.Join(r.Environ.Get("HADOOP_HOME"), "bin")); ok {
		return []string{script, tool.Word}, nil
	}
	if sparkClass := filepath.Join(r.SparkHome, "bin", "spark-class"); r.SparkHome != "" && disk.IsProgram(sparkClass) {
		return append([]string{sparkClass, tool.Class}, tool.ClassWords...), nil
	}
	return nil, hint.With(fmt.Errorf("found neither `%s` nor Spark's `spark-class`", tool.Script),
		fmt.Sprintf("put `%s` on PATH, or set SPARK_HOME", tool.Script))
}

// ExitError is a tool that failed without a complaint that Call.Complaint objected to.
type ExitError struct{ Cause string }

func (e ExitError) Error() string { return e.Cause }

// Run returns the tool's stdout, also when it fails.
func (r Runner) Run(ctx context.Context, call Call) (string, error) {
	words, err := r.Command(call.Tool)
	if err != nil {
		return "", err
	}
	settings, options, err := r.settingsFile()
	if err != nil {
		return "", err
	}
	defer settings.Close() //nolint:errcheck // It is in memory.
	for _, setting := range call.Settings {
		options = append(options, "-D"+setting)
	}
	r.Log.Debug().Strs("command", slices.Concat(words, call.Args)).Msg("starting a JVM")

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd := proc.Command(ctx, r.environ(), words[0], slices.Concat(words[1:], []string{"-conf", "/dev/fd/3"}, options, call.Args)...)
	cmd.ExtraFiles = []*os.File{settings}
	if call.Stdin != nil {
		cmd.Stdin = call.Stdin
	}
	// A JVM that outlived sparkship would take the end of its input for the end of the archive.
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	var stdout strings.Builder
	complaints, stderr := io.Pipe()
	cmd.Stdout, cmd.Stderr = cmp.Or[io.Writer](call.Stdout, &stdout), stderr
	cause := make(chan string)
	go func() { cause <- readComplaints(complaints, call.Complaint, stop) }()
	err = cmd.Run()
	_ = stderr.Close()
	switch said := <-cause; {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.As(err, new(*exec.ExitError)):
		err = ExitError{cmp.Or(said, fmt.Sprintf("`%s`: %v", filepath.Base(words[0]), err))}
	}
	return stdout.String(), err
}

// readComplaints returns the line that best explains a failure: the last that is no part of a stack trace.
func readComplaints(stderr io.Reader, judge func(string) error, stop func(error)) (cause string) {
	for lines := bufio.NewReader(stderr); ; {
		line, err := lines.ReadString('\n')
		if line = strings.TrimRight(line, "\r\n"); line != "" && line[0] != '\t' && !strings.HasPrefix(line, "Picked up ") {
			cause = line
			if judge != nil {
				if err := judge(line); err != nil {
					stop(err)
				}
			}
		}
		if err != nil {
			return cause
		}
	}
}

// settingsFile holds the settings in memory, because they may include credentials.
func (r Runner) settingsFile() (*os.File, []string, error) {
	text, options, err := r.Conf.Export()
	if err != nil {
		return nil, nil, err
	}
	fd, err := unix.MemfdCreate("hadoop-settings", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, fmt.Errorf("passing Hadoop's settings on: %w", err)
	}
	file := os.NewFile(uintptr(fd), "hadoop-settings")
	if _, err := file.WriteAt(text, 0); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, options, nil
}

func (r Runner) environ() []string {
	// Listings are parsed, so their times and digits must not depend on the site. _JAVA_OPTIONS beats all other options.
	options := r.Environ.Get("_JAVA_OPTIONS") + " -Duser.timezone=UTC -Duser.language=en -Duser.country=US"
	if r.Krb5Conf != "" {
		quote := ""
		if strings.ContainsAny(r.Krb5Conf, " \t") {
			quote = `"`
		}
		options += " -Djava.security.krb5.conf=" + quote + r.Krb5Conf + quote
	}
	env := r.Environ.With("_JAVA_OPTIONS", options).With("TZ", "UTC").With("LC_ALL", "C.UTF-8")
	if r.SparkHome != "" {
		env = env.With("SPARK_HOME", r.SparkHome)
	}
	if yarnDir := env.Get("YARN_CONF_DIR"); yarnDir != "" {
		env = env.WithDefault("HADOOP_CONF_DIR", yarnDir)
	}
	return env
}
