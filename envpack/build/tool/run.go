// Package tool runs the user's installers: away from the terminal, with credentials kept out of their output.
package tool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"sparkship/internal/environ"
	"sparkship/internal/redact"
)

const (
	lastLines = 25
	// How long a daemon that an installer leaves behind may keep its output open.
	outputGrace = 2 * time.Second
	// How long a program may run: one that answers a question, and any other.
	longestAnswer = 2 * time.Minute
	longestRun    = 2 * time.Hour
)

// Runner runs programs.
type Runner struct {
	// Output gets what programs print, less credentials. It may be nil.
	Output io.Writer
	Log    zerolog.Logger
	*redact.Redactor
}

// Command is one run of a program.
type Command struct {
	// Name is what an error calls the program; the default is its file name.
	Name    string
	Args    []string
	Dir     string
	Environ environ.Vars
	// Quiet keeps the output from Runner.Output. A failure still carries its last lines.
	Quiet bool
	// Limit is for a question that takes longer than most.
	Limit time.Duration
}

// Failure is a program that ran and failed.
type Failure struct {
	Name, Status string
	// Tail is the end of what it printed.
	Tail []string
}

func (f *Failure) Error() string {
	return strings.Join(append([]string{fmt.Sprintf("`%s` failed (%s)", f.Name, f.Status)}, f.Tail...), "\n    ")
}

// Said reports whether err is a Failure whose last lines hold one of phrases.
func Said(err error, phrases ...string) bool {
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		return false
	}
	text := strings.Join(strings.Fields(strings.Join(failure.Tail, " ")), " ")
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// Run waits for a command. When ctx ends, so do the command and its children.
func (r *Runner) Run(ctx context.Context, command Command) error {
	return r.run(ctx, command, nil, longestRun)
}

// Read is Run, but returns the standard output.
func (r *Runner) Read(ctx context.Context, command Command) ([]byte, error) {
	var stdout bytes.Buffer
	err := r.run(ctx, command, &stdout, cmp.Or(command.Limit, longestRun))
	return stdout.Bytes(), err
}

// Ask runs a command quietly and returns the last line of its standard output.
func (r *Runner) Ask(ctx context.Context, command Command) ([]byte, error) {
	command.Quiet, command.Limit = true, cmp.Or(command.Limit, longestAnswer)
	answer, err := r.Read(ctx, command)
	answer = bytes.TrimSpace(answer)
	return answer[bytes.LastIndexByte(answer, '\n')+1:], err
}

func (r *Runner) run(ctx context.Context, command Command, stdout io.Writer, limit time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	r.Learn(command.Args...)
	r.Learn(command.Environ...)
	r.Log.Debug().Str("command", r.Redact(strings.Join(command.Args, " "))).Msg("running")
	output := &transcript{redactor: r.Redactor}
	if !command.Quiet {
		output.copy = r.Output
	}
	cmd := exec.CommandContext(limited, command.Args[0], command.Args[1:]...)
	cmd.Dir, cmd.Env = command.Dir, append([]string{}, command.Environ...)
	cmd.Stdout, cmd.Stderr = cmp.Or(stdout, io.Writer(output)), output
	// In a session of its own it has no terminal to prompt on.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = outputGrace

	runtime.LockOSThread() // Pdeathsig fires when the thread that started the child ends
	err := cmd.Run()
	runtime.UnlockOSThread()
	output.line(string(output.partial))

	name := cmp.Or(command.Name, filepath.Base(command.Args[0]))
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return &Failure{Name: name, Status: "stopped after " + limit.String(), Tail: output.tail}
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case exited:
		return &Failure{Name: name, Status: exit.String(), Tail: output.tail}
	}
	return fmt.Errorf("cannot run `%s`: %w", name, err)
}

// transcript works on whole lines, so that no credential is split between two writes.
type transcript struct {
	redactor *redact.Redactor
	copy     io.Writer
	partial  []byte
	tail     []string
}

func (t *transcript) Write(p []byte) (int, error) {
	t.partial = append(t.partial, p...)
	for {
		end := bytes.IndexAny(t.partial, "\r\n")
		if end < 0 {
			return len(p), nil
		}
		t.line(string(t.partial[:end]))
		t.partial = t.partial[end+1:]
	}
}

func (t *transcript) line(text string) {
	if text = t.redactor.Redact(strings.TrimRight(text, " \t")); text == "" {
		return
	}
	if t.copy != nil {
		_, _ = fmt.Fprintln(t.copy, text) // a closed stderr must not fail the build
	}
	t.tail = append(t.tail[max(0, len(t.tail)+1-lastLines):], text)
}
