// Package proc runs short-lived programs that answer a question.
package proc

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Long enough for a first start over a slow NFS.
const patience = 2 * time.Minute

// Command prepares a program that gets only environ, and ends with its children when ctx does.
func Command(ctx context.Context, environ []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{}, environ...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd
}

// Output runs a program and returns its stdout. An error carries the end of its stderr.
func Output(ctx context.Context, environ []string, program string, args ...string) ([]byte, error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := Command(limited, environ, program, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, fmt.Errorf("no answer within %s", patience)
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return stdout, nil // even if something that it started keeps the pipe open
	case stderr.Len() == 0:
		return nil, err
	}
	lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
	return nil, fmt.Errorf("%w: %s", err, strings.Join(lines[max(0, len(lines)-6):], "; "))
}
