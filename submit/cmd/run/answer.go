package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/kballard/go-shellquote"

	"sparkship/confgen"
	"sparkship/internal/redact"
	"sparkship/submit/console"
	"sparkship/submit/flow"
	"sparkship/submit/job"
	"sparkship/submit/launch"
	"sparkship/submit/output"
	"sparkship/submit/pyhook"
)

// Answer runs the steps of a submit for a driver that is making a SparkContext. The question comes on stdin. An error
// goes into the answer too, since a notebook may not show stderr.
func Answer(ctx context.Context, caller job.Caller) error {
	reply, err := answer(ctx, caller)
	if err != nil {
		reply = pyhook.Answer{Error: redact.URLs(console.OneLine(err))}
	}
	return errors.Join(err, output.JSON(reply))
}

func answer(ctx context.Context, caller job.Caller) (reply pyhook.Answer, err error) {
	session, err := pyhook.ReadSession(caller.Vars)
	if err != nil {
		return reply, err
	}
	var question pyhook.Question
	if err := json.NewDecoder(os.Stdin).Decode(&question); err != nil {
		return reply, fmt.Errorf("cannot read the driver's question: %w", err)
	}
	_ = os.Chdir(session.Dir) // If it has gone, a relative path in the settings is reported as missing.
	caller.Dir = question.Dir
	if question.Script == "" {
		question.Main = session.Main
	}
	options := session.Options
	if session.Master != "" { // Spark has added the site's entries and its own.
		caller.Vars = caller.Vars.With("PYTHONPATH", session.PythonPath)
	} else if words, err := shellquote.Split(caller.Vars.Get("PYSPARK_SUBMIT_ARGS")); err == nil {
		if line, err := confgen.Parse(words, confgen.Grammar{Extra: confgen.ArityInSpark4}); err == nil {
			options = launch.UnrecordedOptions(line)
		}
	}
	r, err := flow.Run(ctx, caller, job.Request{
		Purpose: job.Command, Driver: &question, Flags: session.Flags, Script: question.Script,
		Words: slices.Concat(options, []string{cmp.Or(question.Script, confgen.Gateway)}, question.Args),
	})
	if err != nil || r.Job.Untouched != "" {
		return reply, err
	}
	if r.Job.DryRun {
		return reply, errors.New("this is a dry run, so no context is made")
	}
	reply = pyhook.Answer{Conf: map[string]string{}, Python: r.Command.Shipment.Python}
	for _, property := range r.Job.Invocation.RunningProperties(r.Command.Shipment) {
		reply.Conf[property.Key] = property.Value
	}
	return reply, nil
}
