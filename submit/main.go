// Package submit is the sparkship program. It tells a submit line from a command, and reports the error that ends
// either. It and the packages under it join confgen, envpack and hdfsupload, and alone read the process environment.
package submit

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"sparkship/internal/environ"
	"sparkship/submit/cmd/explain"
	"sparkship/submit/cmd/run"
	"sparkship/submit/console"
	"sparkship/submit/flags"
	"sparkship/submit/flow"
	"sparkship/submit/job"
	"sparkship/submit/pyhook"
	"sparkship/submit/signals"
	"sparkship/submit/spark"
)

// exitFailure is the exit code of a failure of our own.
const exitFailure = 125

// Main runs sparkship. For a submit line it returns only if Spark was not started.
func Main(args []string) int {
	ctx, catcher := signals.New(context.Background())
	vars := environ.Vars(os.Environ())
	caller := job.Caller{Name: filepath.Base(args[0]), Vars: vars, Console: console.New(vars), Signals: catcher}
	caller.Dir, _ = os.Getwd() // A job with absolute paths runs in a deleted directory too.

	err := dispatch(ctx, caller, args[1:])
	catcher.Release()
	if err != nil {
		caller.Console.Fail(err)
		return cmp.Or(spark.ExitCode(err), exitFailure)
	}
	return 0
}

func dispatch(ctx context.Context, caller job.Caller, words []string) error {
	if caller.Name != "sparkship" {
		return submit(ctx, caller, words)
	}
	caller.Name = "spark-submit"
	switch {
	case len(words) > 0 && words[0] == "submit":
		return submit(ctx, caller, words[1:])
	case len(words) == 1 && words[0] == pyhook.AnswerFlag:
		return run.Answer(ctx, caller)
	case isCommandLine(words):
		app := newApp(caller)
		return app.RunContext(ctx, append([]string{"sparkship"}, flags.ImagesLast(app, asCommandFlags(words))...))
	case len(words) > 0:
		if err := checkMisspeltCommand(words[0]); err != nil {
			return err
		}
	}
	return submit(ctx, caller, words)
}

func submit(ctx context.Context, caller job.Caller, words []string) error {
	result, err := flow.Run(ctx, caller, job.Request{Purpose: job.Submit, Words: words})
	if err != nil {
		return err
	}
	return explain.Print(result, false) // Spark has not replaced us, so this is a dry run.
}
