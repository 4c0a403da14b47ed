// Package submit is the sparkship command: it joins confgen, envpack and hdfsupload, and is the
// only reader of the process environment.
package submit

import (
	"context"
	"os"
	"path/filepath"

	"sparkship/internal/environ"
	"sparkship/submit/console"
)

// A caller is how and where we were started.
type caller struct {
	// name is the program that we stand in for.
	name    string
	dir     string
	vars    environ.Vars
	console *console.Console
	signals *interrupts
}

// Main runs sparkship. For a submit line it returns only if Spark was not started.
func Main(args []string) int {
	ctx, signals := newInterrupts(context.Background())
	vars := environ.Vars(os.Environ())
	c := &caller{name: filepath.Base(args[0]), vars: vars, console: console.New(vars), signals: signals}
	c.dir, _ = os.Getwd() // A job with absolute paths runs in a deleted directory too.

	err := c.dispatch(ctx, args[1:])
	signals.release()
	if err != nil {
		c.console.Fail(err)
		return console.ExitCodeOf(err)
	}
	return 0
}

func (c *caller) dispatch(ctx context.Context, words []string) error {
	if c.name != "sparkship" {
		return c.submit(ctx, words)
	}
	c.name = "spark-submit"
	switch {
	case len(words) > 0 && words[0] == "submit":
		return c.submit(ctx, words[1:])
	case isCommandLine(words):
		return c.app().RunContext(ctx, append([]string{"sparkship"}, asCommandFlags(words)...))
	case len(words) > 0:
		if err := checkMisspeltCommand(words[0]); err != nil {
			return err
		}
	}
	return c.submit(ctx, words)
}
