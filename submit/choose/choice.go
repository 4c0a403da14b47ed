// Package choose is the step that decides which Python environment a job gets.
package choose

import (
	"cmp"
	"context"
	"os"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/envpack/build"
	"sparkship/envpack/find"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/submit/job"
)

// NodePython is the shipped interpreter, seen from a container's working directory.
const NodePython = "./" + envpack.EnvAlias + "/bin/python"

// A Choice is a ready environment, a file or project to build one from, or neither; and pip's arguments on top of it.
type Choice struct {
	Rule   int
	Reason string
	Env    *find.Env
	Path   string
	Pip    []string
	// URI is where the file at Path was fetched from.
	URI string
}

// HasEnvironment is false if the job runs on a Python that we do not supply.
func (c Choice) HasEnvironment() bool { return c.Env != nil || c.builds() }

func (c Choice) builds() bool { return c.Path != "" || len(c.Pip) > 0 }

// Describe names what the environment is made from, for messages and for `ls`.
func (c Choice) Describe() string {
	return build.Describe(build.Source{Env: c.Env, Path: cmp.Or(c.URI, c.Path), Pip: c.Pip})
}

// Choose applies the rules. A submit line may end up with no environment; for a command, that is an error.
func Choose(ctx context.Context, j job.Job) (Choice, error) {
	if j.Driver != nil {
		return running(j.Driver.Python)
	}
	choice, err := firstRule(ctx, j)
	if err != nil {
		return Choice{}, err
	}
	if choice.Rule != ruleOwnPython {
		choice.Pip = j.Settings.Pip
	}
	if j.Purpose != job.Command {
		warn(j, choice)
	} else if !choice.HasEnvironment() {
		return Choice{}, hint.Errorf("activate one, or name it with `--env`", "found no Python environment: %s", choice.Reason)
	}
	j.Console.Log.Debug().Msgf("rule %d: %s", choice.Rule, choice.Reason)
	return choice, nil
}

// running chooses the interpreter that a driver has named, on which any packages are installed already.
func running(python string) (Choice, error) {
	if python == "" {
		return Choice{Rule: ruleOwnPython, Reason: "the driver keeps its own Python"}, nil
	}
	env, err := job.OpenEnv(python)
	return Choice{Rule: ruleActive, Reason: "the driver runs on it", Env: &env}, err
}

// warn points out where a submit line will not do what its writer meant.
func warn(j job.Job, choice Choice) {
	for _, loss := range j.Line.Losses() {
		j.Console.Warn(hint.Errorf("give one `"+loss.Flag+"`, with commas between the items",
			"Spark keeps only the last `%s`, and drops: %s", loss.Flag, strings.Join(loss.Items, ", ")))
	}
	if python := j.Given.Value("python"); python.Source >= confgen.ConfOption && !choice.builds() {
		j.Console.Warn(hint.Errorf("to ship that interpreter, name it with `--ship-env`", "%s has no effect, since no environment is built", python.Origin))
	}
	if choice.Rule == ruleActive {
		if own, ok := j.ProjectVenv(); ok && !disk.SameFile(own.Prefix, choice.Env.Prefix) {
			j.Console.Warn(hint.Errorf("say which one you mean, with `--ship-env` or with `env` under `[tool.sparkship]` in `pyproject.toml`",
				"the job gets the active environment `%s`, and not its project's `%s`", choice.Env.Prefix, own.Prefix))
		}
	}
	if script, local := j.LocalScript(); j.DryRun && local {
		if _, err := os.Stat(script); err != nil {
			j.Console.Log.Warn().Msgf("Spark will not find the script `%s`", script)
		}
	}
	if !j.DryRun && choice.Rule == ruleNone && !choice.builds() {
		j.Console.Log.Info().Msg("shipping no Python environment: " + choice.Reason)
	}
}
