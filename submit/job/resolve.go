package job

import (
	"context"
	"sync"

	"sparkship/confgen"
	"sparkship/internal/hint"
	"sparkship/submit/pyhook"
)

// Resolve reads a request. It reads a submit line no further than it takes to know that the job is not ours.
func Resolve(ctx context.Context, caller Caller, request Request) (Job, error) {
	j := &Job{Caller: caller, Request: request}
	j.Vars = pyhook.Without(caller.Vars)
	err := j.resolve(ctx, pyhook.Loaded(caller.Vars))
	if j.Untouched != "" && j.handledBefore {
		j.Vars = caller.Vars // The hook is this job's own, and not that of a driver which submits another.
	}
	if j.DryRun = j.DryRun || j.Purpose == Explain; err == nil && j.Untouched != "" && !j.DryRun {
		j.Console.Log.Debug().Msg("adding nothing: " + j.Untouched)
	}
	return *j, err
}

// resolve is told whether the program that has called us has our hook.
func (j *Job) resolve(ctx context.Context, hooked bool) (err error) {
	parseErr := j.readLine(ctx)
	if j.Line.HasMain && parseErr == nil {
		if err := j.placeMain(); err != nil {
			return err
		}
	}
	if j.Purpose != Command {
		if parseErr == nil {
			j.standInForImageScript()
		}
		if j.Untouched, err = j.untouchedByLine(parseErr); err != nil || j.Untouched != "" {
			return err
		}
		if j.Given.Value("image").Text != "" && j.Line.Resource != confgen.Gateway {
			// The image has what PYTHONPATH led to. What it leads to now would shadow that.
			j.Vars, j.Spark.Vars = j.Vars.Without("PYTHONPATH"), j.Spark.Vars.Without("PYTHONPATH")
		}
		if j.Line.Resource == confgen.Gateway && hooked && len(j.Line.Ship) == 0 {
			j.Untouched, j.handledBefore = "the hook in the running Python ships its contexts", true
			return nil
		}
	} else if parseErr != nil {
		return hint.With(parseErr, "write `--conf KEY=VALUE`")
	}

	if j.SiteVars = j.Spark.Vars; !j.StartsProgram {
		if j.SiteVars, err = j.SiteEnv(ctx, j.Spark.Vars); err != nil {
			return err
		}
	}
	if j.Invocation, err = confgen.Resolve(j.Line, j.host(j.SiteVars)); err == nil {
		if j.Driver != nil {
			j.Invocation = j.Invocation.WithRunning(j.Driver.Conf)
		}
		j.AsSparkReads, j.Given.Conf = j.Invocation, j.Invocation.Conf
	}
	if j.Purpose != Command {
		if j.Untouched, err = j.untouchedByProperties(err); err != nil || j.Untouched != "" {
			return err
		}
	} else if err != nil {
		return hint.Errorf("mend or remove that file, which Spark reads too", "cannot read Spark's properties: %w", err)
	}

	if disabled, _ := j.Given.On("disable"); disabled && j.Driver != nil {
		j.Untouched = "sparkship is disabled by " + j.Given.Value("disable").Origin
		return nil
	}

	j.Signals.Catch()
	if err := j.readSettings(); err != nil {
		return err
	}
	if j.Purpose != Command {
		if j.Untouched, err = j.untouchedByConnect(); err != nil || j.Untouched != "" {
			return err
		}
	}
	j.CacheDir = sync.OnceValues(func() (string, error) { return openCache(j.Caller, j.Settings.CacheDir) })
	return j.applyAssumptions()
}

// untouchedByLine returns the reason, if the line alone gives one, to add nothing to it.
func (j *Job) untouchedByLine(parseErr error) (string, error) {
	disabled, err := j.Given.On("disable")
	if err == nil && !disabled {
		err = j.readSwitches()
	}
	switch {
	case err != nil:
		return "", err
	case j.SparkErr != nil:
		return "", j.SparkErr
	case disabled:
		j.DryRun, _ = j.Given.On("dry-run") // A dry run never submits.
		return "sparkship is disabled by " + j.Given.Value("disable").Origin, nil
	case j.Spark.CalledBack():
		j.handledBefore = true
		return "a wrapper has passed this line back to sparkship", nil
	case parseErr != nil:
		return "Spark will refuse the line: " + parseErr.Error(), nil
	case !j.Line.IsPython():
		return "the line submits no Python job", j.Given.CheckSwallowed(j.Line)
	}
	return "", nil
}

// untouchedByProperties does the same once spark-env.sh has run and Spark's properties have been read.
func (j *Job) untouchedByProperties(refusal error) (string, error) {
	if refusal == nil {
		refusal = j.Invocation.Refusal()
	}
	switch disabled, _ := j.Given.On("disable"); {
	case refusal != nil:
		return "Spark will refuse the line: " + refusal.Error(), nil
	case disabled: // spark-env.sh has pointed Spark at a defaults file that says so.
		return "sparkship is disabled by " + j.Given.Value("disable").Origin, nil
	case j.Invocation.Rewritten():
		j.handledBefore = true
		return "the job already carries sparkship's settings", j.refuseIgnoredFlags()
	}
	return "", nil
}

// refuseIgnoredFlags keeps a job that we cannot add to from running without something that its flags ask for.
func (j *Job) refuseIgnoredFlags() error {
	for _, name := range []string{"env", "pip", "data", "setenv", "image"} {
		if value := j.Given.Value(name); value.Source == confgen.Flag {
			return hint.Errorf("remove what sparkship added, or remove "+value.Origin,
				"cannot apply %s: `%s` shows that the job already carries sparkship's settings", value.Origin, confgen.MarkerKey)
		}
	}
	return nil
}

// readSwitches applies the settings that concern every job, in any language.
func (j *Job) readSwitches() error {
	level, asJSON, err := j.Given.Logging()
	if err != nil {
		return err
	}
	j.Console.Configure(level, asJSON)
	if err := j.Given.CheckFlags(); err != nil {
		return err
	}
	j.DryRun, err = j.Given.On("dry-run")
	return err
}

func (j *Job) readSettings() error {
	if err := j.readSwitches(); err != nil {
		return err
	}
	warning, err := j.Given.CheckConf()
	if err != nil {
		return err
	}
	if warning != nil {
		j.Console.Warn(hint.Errorf(hint.Of(warning), "in the site's defaults: %w", warning))
	}
	if warning := j.Given.CheckVariables(); warning != nil {
		j.Console.Warn(warning)
	}
	if warning := j.Given.CheckPassedOn(); warning != nil {
		j.Console.Warn(warning)
	}
	// An image brings its own project, but the program of `run` is the one on this host.
	if j.Given.Value("image").Text == "" || j.StartsProgram {
		if j.Given.Project, err = j.projectSettings(j.Console.Warn); err != nil {
			return err
		}
	}
	j.Settings, err = j.Given.Read()
	return err
}

func (j *Job) applyAssumptions() (err error) {
	if j.Assume != nil {
		if j.Invocation, err = j.Assume(j.AsSparkReads); err != nil {
			return err
		}
		j.Line = j.Invocation.Line
	}
	// Under cron Hadoop's variables are often unset, and a command would look as if it had reached the cluster.
	manager := j.Invocation.Manager()
	if j.ExpectsCluster && j.Settings.Store == "" && !j.Invocation.SeesHadoop() && (manager == confgen.Local || manager == confgen.YARN) {
		j.Console.Warn(hint.Errorf("set HADOOP_CONF_DIR or SPARK_HOME, or name the store with `--store`",
			"found no Hadoop settings, so only the local cache is used"))
	}
	return nil
}

// AssumeSiteCluster is an Assume for a command that needs the store of this host's jobs: the cluster's, if there is one.
func AssumeSiteCluster(inv *confgen.Invocation) (*confgen.Invocation, error) {
	if inv.SeesHadoop() {
		return inv.DefaultToYARN(), nil
	}
	return inv, nil
}
