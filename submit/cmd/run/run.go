// Package run is the command that starts any program so that each SparkContext in it ships its image. It also answers
// the hook in such a program, or in any other driver on this host.
package run

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"sparkship/confgen"
	"sparkship/envpack/find"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/hint"
	"sparkship/internal/redact"
	"sparkship/submit/choose"
	"sparkship/submit/flags"
	"sparkship/submit/job"
	"sparkship/submit/launch"
	"sparkship/submit/output"
	"sparkship/submit/pyhook"
	"sparkship/submit/scan"
	"sparkship/submit/spark"
)

// Command returns `sparkship run`.
func Command(caller job.Caller) *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "run a program, such as python or jupyter; each SparkContext in it ships its environment",
		ArgsUsage: "COMMAND [ARGUMENTS]", Args: true, Flags: flags.Cluster(nil, flags.Environment, flags.Job),
		Action: func(command *cli.Context) error {
			return job.WithRoom(caller, func(caller job.Caller) error {
				return flags.WithJob(caller, job.Request{StartsProgram: true, Assume: assumeThisHost}, run)(command)
			})
		},
	}
}

// assumeThisHost is right for all that is done before the program starts: nothing is shipped until it makes a context.
func assumeThisHost(inv *confgen.Invocation) (*confgen.Invocation, error) {
	if inv.ClusterMode() && inv.DeployMode.FromJob() {
		return nil, hint.Errorf("submit a script, or use `--ship-main`", "`run` cannot use cluster mode: its driver is the program on this host")
	}
	assumed := *inv
	assumed.Master, assumed.DeployMode = confgen.Value{Text: "local"}, confgen.Value{Text: "client"}
	return &assumed, nil
}

func run(command *cli.Context, j job.Job) error {
	words := command.Args().Slice()
	if len(words) == 0 {
		return hint.Errorf("write `sparkship run python job.py`", "`run` needs a command")
	}
	disabled, err := j.Given.On("disable")
	vars := j.Vars
	if err == nil && !disabled {
		vars, err = programVariables(command.Context, j)
	}
	if err != nil {
		return err
	}
	if options := j.Line.SparkOptions(); len(options) > 0 {
		vars = vars.With("PYSPARK_SUBMIT_ARGS", output.Quote(options...)+" "+cmp.Or(vars.Get("PYSPARK_SUBMIT_ARGS"), confgen.Gateway))
	}
	if j.DryRun {
		return output.Lines([]string{"would run " + output.Quote(redact.Words(words)...)})
	}
	j.Signals.Release()
	return spark.ExecProgram(words, vars)
}

// programVariables activate any environment that the settings name, set the job's own variables, and load the hook.
func programVariables(ctx context.Context, j job.Job) (_ environ.Vars, err error) {
	var choice choose.Choice
	if env := j.Settings.Env; env.Text != "" && env.Source != confgen.SiteFile || len(j.Settings.Pip) > 0 {
		if choice, err = choose.Choose(ctx, j); err != nil {
			return nil, err
		}
	}
	image, err := scan.Scan(ctx, j, choice)
	if err != nil {
		return nil, err
	}
	command, err := launch.Plan(j, image, nil)
	if err != nil {
		return nil, err
	}
	vars := j.Spark.Vars.WithAll(command.Exports) // A vendor's script would have added to the caller's.
	if image.Env != nil {
		vars = activate(vars, image.Env)
	}
	session, err := launch.Session(j)
	if err != nil {
		return nil, err
	}
	if session.SparkHome = j.Spark.Home; session.SparkHome != "" {
		session.SparkZips = disk.Glob(session.SparkHome, "python/lib/py*.zip")
	}
	cacheDir, err := j.CacheDir()
	if err != nil {
		return nil, err
	}
	hook, err := pyhook.Variables(cacheDir, session, vars.Get("PYTHONPATH"))
	return vars.WithAll(hook), err
}

func activate(vars environ.Vars, env *find.Env) environ.Vars {
	vars = vars.With("PATH", filepath.Dir(env.Python)+":"+vars.Get("PATH")).Without("VIRTUAL_ENV")
	switch env.Kind {
	case find.Venv:
		return vars.With("VIRTUAL_ENV", env.Prefix)
	case find.Conda:
		return vars.With("CONDA_PREFIX", env.Prefix)
	}
	return vars
}
