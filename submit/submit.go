package submit

import (
	"context"

	"sparkship/envpack"
	"sparkship/internal/environ"
	"sparkship/submit/check"
	"sparkship/submit/choose"
	"sparkship/submit/job"
	"sparkship/submit/ship"
	"sparkship/submit/spark"
)

// A plan is a submit line that is ready to run.
type plan struct {
	*job.Setup
	// untouched is why Spark gets the line as it is. If it is set, Result is empty.
	untouched string
	ship.Result
	// words and vars are what the real Spark gets.
	words []string
	vars  environ.Vars
}

// submit is a whole submit. It ends as Spark, unless it fails or is a dry run.
func submit(ctx context.Context, caller job.Caller, words []string) error {
	p, err := prepare(ctx, caller, words, false)
	if err != nil {
		return err
	}
	if p.DryRun {
		return p.explain(false)
	}
	p.Signals.Release()
	return p.Spark.Exec(p.words, p.vars)
}

// prepare runs every step of a submit but the last. A dry run writes nothing to the store.
func prepare(ctx context.Context, caller job.Caller, words []string, explain bool) (p plan, err error) {
	p.Setup, p.untouched, err = job.ForLine(ctx, caller, words, explain)
	if err != nil {
		return p, err
	}
	if p.untouched != "" {
		p.Log.Debug().Msg("adding nothing: " + p.untouched)
		p.words, p.vars = p.Invocation.Words, p.Vars
	} else if p.Result, err = shipLine(ctx, p.Setup); err == nil {
		p.words, p.vars, err = p.Command(ctx, p.Setup)
	}
	if err == nil && spark.IsShellName(p.Name) {
		p.words = p.words[1:] // bin/pyspark adds the first word by itself.
	}
	return p, err
}

// shipLine chooses a line's environment, and ships it once it has passed the check. For a stored image, it gives the
// line that image's script instead.
func shipLine(ctx context.Context, s *job.Setup) (_ ship.Result, err error) {
	cargo := ship.Cargo{Program: s.ProgramOf(s.Invocation.Line)}
	cargo.Jars = ship.SparkJars(s, cargo.Program.Script)
	if s.RunsImage() {
		cargo.Inspect = func(image *envpack.Image) (err error) {
			h, _ := s.Host() // Opening the store has reported any error.
			s.Invocation.Line, err = ship.WithScriptOf(ctx, s.Console, h.CacheDir, image, s.Invocation.Line)
			return err
		}
		return ship.Ship(ctx, s, cargo)
	}
	if cargo.Choice, err = s.Chooser(cargo.Program.Script).ForLine(ctx, s.Console, s.DryRun); err != nil {
		return ship.Result{}, err
	}
	if !s.Settings.SkipCheck {
		cargo.Inspect = func(image *envpack.Image) error {
			return checkJob(ctx, s, cargo.Program.Script, cargo.Choice, image)
		}
	}
	result, err := ship.Ship(ctx, s, cargo)
	return result, cargo.Choice.Explain(err)
}

func checkJob(ctx context.Context, s *job.Setup, script string, choice choose.Choice, image *envpack.Image) error {
	j := check.Job{
		Invocation: s.Invocation, Script: script, SparkHome: s.Spark.Home, SparkVersion: s.Spark.Version(),
		PythonPaths: []string{
			s.SiteVars.Get("PYTHONPATH"), s.SiteVars.Get("PYSPARK_ARCHIVES_PATH"), s.Settings.Setenv["PYTHONPATH"],
		},
	}
	j.Host.Dir, j.Host.Environ = s.Dir, s.Vars
	if image.Env != nil {
		j.Host, _ = s.Host() // The scan has reported any error.
		j.Python, j.PythonVersion, j.Environment = image.Env.Python, image.PythonVersion, choice.Describe()
	}
	j.Host.Warn = s.Warn
	for _, data := range s.Settings.Data {
		j.Data = append(j.Data, data.Alias)
	}
	return check.Run(ctx, j)
}
