package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"sparkship/e2e/testbed"
)

const longestCommand = 10 * time.Minute

// A meter times commands through programs/meter.c, since a child of ours would inherit our peak memory.
type meter struct {
	program string
}

// newMeter keeps its files in dir.
func newMeter(ctx context.Context, dir string) (meter, error) {
	m := meter{filepath.Join(dir, "meter")}
	return m, compile(ctx, "meter.c", m.program)
}

func source(name string) string { return filepath.Join(testbed.Root(), "e2e", "bench", name) }

func compile(ctx context.Context, name, program string) error {
	_, err := output(exec.CommandContext(ctx, "cc", "-O", "-o", program, source("programs/"+name)))
	return err
}

// run returns what a command cost, and what it printed. The command is looked for on the PATH of environ.
func (m meter) run(ctx context.Context, dir string, environ []string, command ...string) (sample, string, error) {
	ctx, cancel := context.WithTimeout(ctx, longestCommand)
	defer cancel()
	reportFile := m.program + ".report"
	cmd := exec.CommandContext(ctx, m.program, append([]string{reportFile}, command...)...)
	cmd.Env, cmd.Dir = environ, dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A file, because reading a pipe would take CPU from the command.
	printed, err := os.Create(m.program + ".output")
	if err != nil {
		return sample{}, "", err
	}
	defer printed.Close()
	cmd.Stdout, cmd.Stderr = printed, printed

	failure := cmd.Run()
	text, err := os.ReadFile(printed.Name())
	if err != nil {
		return sample{}, "", err
	}
	if failure != nil {
		return sample{}, "", fmt.Errorf("`%s`: %w\n%s", strings.Join(command, " "), failure, lastLines(string(text)))
	}
	figures, err := os.ReadFile(reportFile)
	if err != nil {
		return sample{}, "", err
	}
	var s sample
	_, err = fmt.Sscan(string(figures), &s.Wall, &s.CPU, &s.Peak)
	s.Peak *= 1024
	return s, string(text), err
}

// output runs a command that is not timed.
func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("`%s`: %w", cmd, err)
	}
	return strings.TrimSpace(string(text)), nil
}

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(len(lines)-15, 0):], "\n")
}
