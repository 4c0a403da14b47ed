package submit

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"sparkship/confgen"
	"sparkship/envpack/find"
	"sparkship/hdfsupload"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/submit/console"
	"sparkship/submit/settings"
	"sparkship/submit/spark"
)

const helpTimeout = time.Minute

// A job is a command line with all that bears on it.
type job struct {
	*caller
	line   confgen.Line
	layers settings.Layers
	// spark is empty, and sparkErr says why, if there is no real Spark; commands can do without.
	spark    *spark.Install
	sparkErr error
	dryRun   bool
	// mustPublish is set when the settings may be used on another host, where our cache is no use.
	mustPublish bool
	// laterScript is the script that a command prepares for, and that some other program will submit.
	laterScript string
	// untouched is why Spark gets the line as it is. If it is set, the fields below may not be.
	untouched string

	// site is the environment after spark-env.sh.
	site     environ.Vars
	inv      *confgen.Invocation
	settings settings.Settings
	cacheDir string
	store    *hdfsupload.Store
}

// readLine reads a submit line, and no further than it takes to know that the job is not ours.
func (c *caller) readLine(ctx context.Context, words []string, grammar confgen.Grammar) (*job, error) {
	received := words
	if spark.IsShellName(c.name) {
		words = append([]string{confgen.ShellMain}, words...)
	}
	j := &job{caller: c, layers: settings.Layers{FlagPrefix: confgen.ShipPrefix, Vars: c.vars}}
	var parseErr error
	j.line, parseErr = confgen.Parse(words, grammar)
	j.layers.Flags = j.line.Ship
	j.findSpark(received)
	if parseErr != nil && j.sparkErr == nil && (grammar.Bare || confgen.MayConcernUs(words)) {
		grammar.Extra = j.askSpark(ctx)
		j.line, parseErr = confgen.Parse(words, grammar)
		j.layers.Flags = j.line.Ship
		j.findSpark(received)
	}

	disabled, err := j.layers.On("disable")
	if err == nil && !disabled {
		err = j.readSwitches()
	}
	switch {
	case err != nil:
		return nil, err
	case j.sparkErr != nil:
		return nil, j.sparkErr
	case disabled:
		j.untouched = "sparkship is disabled by " + j.layers.Value("disable").Origin
		j.dryRun, _ = j.layers.On("dry-run") // A dry run never submits.
	case j.spark.CalledBack():
		j.untouched = "a wrapper has passed this line back to sparkship"
	case parseErr != nil:
		j.untouched = "Spark will refuse the line: " + parseErr.Error()
	case !j.line.IsPython():
		j.untouched = "the line submits no Python job"
		return j, j.layers.CheckSwallowed(j.line)
	default:
		return j, j.readPythonJob(ctx)
	}
	return j, nil
}

// findSpark looks for the real program. Its own defaults file may name another.
func (j *job) findSpark(received []string) {
	j.spark = &spark.Install{Vars: j.vars}
	for range 2 {
		asked := j.layers.SparkSubmit()
		j.layers.Conf, _ = j.line.Conf(j.host(j.spark.Vars))
		if j.spark.Program != "" && asked == j.layers.SparkSubmit() {
			return
		}
		found, err := spark.Find(spark.Search{
			Setting: j.layers.SparkSubmit(), Name: j.name, Vars: j.vars, Words: received, Prefixes: j.likelyPrefixes,
		})
		if j.sparkErr = err; err != nil {
			return
		}
		j.spark = found
	}
}

// likelyPrefixes are the environments in which a pip-installed pyspark may be the only Spark.
func (j *job) likelyPrefixes() []string {
	var prefixes []string
	for _, path := range []string{j.layers.Value("env").Text, j.vars.Get("VIRTUAL_ENV"), j.vars.Get("CONDA_PREFIX")} {
		if env, err := find.Open(disk.Absolute(j.dir, path)); path != "" && err == nil {
			prefixes = append(prefixes, env.Prefix)
		}
	}
	if env, ok := j.projectVenv(); ok {
		prefixes = append(prefixes, env.Prefix)
	}
	return prefixes
}

// script returns the path of the job's script, if it is a file on this host.
func (j *job) script() (path string, local bool) {
	if j.laterScript != "" {
		return j.laterScript, true
	}
	return j.line.Script(j.dir)
}

// inProject returns a file from which to search for the project. With no script, the search starts where the user is.
func (j *job) inProject() (path string, local bool) {
	if path, local = j.script(); !local && (j.line.Resource == "" || j.line.IsShell()) {
		return filepath.Join(j.dir, "job.py"), true
	}
	return path, local
}

func (j *job) projectVenv() (find.Env, bool) {
	if file, local := j.inProject(); local {
		return find.ProjectVenv(file)
	}
	return find.Env{}, false
}

// askSpark learns about an option that we do not know, at the cost of one JVM start.
func (j *job) askSpark(ctx context.Context) func(string) confgen.Arity {
	help := sync.OnceValue(func() string {
		ctx, cancel := context.WithTimeout(ctx, helpTimeout)
		defer cancel()
		text, _ := j.spark.Output(ctx, []string{"--help"}, j.vars)
		return text
	})
	return func(name string) confgen.Arity {
		if arity := confgen.ArityInSpark4(name); arity != confgen.Unknown && j.spark.Version().Major >= 4 {
			return arity
		}
		return confgen.ArityInHelp(help(), name)
	}
}

func (j *job) host(vars environ.Vars) confgen.Host {
	return confgen.Host{Dir: j.dir, Getenv: vars.Get, DefaultsFile: j.spark.DefaultsFile(vars), ReadFile: os.ReadFile}
}

// become makes the job that of another line, with the same settings.
func (j *job) become(words []string) (err error) {
	if j.line, err = confgen.Parse(words, confgen.Grammar{Extra: confgen.ArityInSpark4}); err == nil {
		j.inv, err = confgen.Resolve(j.line, j.host(j.site))
	}
	return err
}

// readSwitches applies the settings that concern every job.
func (j *job) readSwitches() error {
	level, asJSON, err := j.layers.Logging()
	if err != nil {
		return err
	}
	j.console.Configure(level, asJSON)
	if err := j.layers.CheckFlags(); err != nil {
		return err
	}
	j.dryRun, err = j.layers.On("dry-run")
	return err
}

func (j *job) readPythonJob(ctx context.Context) (err error) {
	if j.site, err = j.spark.SiteEnv(ctx, j.spark.Vars); err != nil {
		return err
	}
	if j.inv, err = confgen.Resolve(j.line, j.host(j.site)); err == nil {
		j.layers.Conf, err = j.inv.Conf, j.inv.Refusal()
	}
	switch disabled, _ := j.layers.On("disable"); {
	case err != nil:
		j.untouched = "Spark will refuse the line: " + err.Error()
	case disabled: // spark-env.sh has moved the defaults file.
		j.untouched = "sparkship is disabled by " + j.layers.Value("disable").Origin
	case j.inv.UsesConnect():
		j.untouched = "the job uses Spark Connect"
	case j.inv.Rewritten():
		j.untouched = "the job already carries sparkship's settings"
		return j.refuseLateSettings()
	default:
		return j.readSettings()
	}
	return nil
}

// refuseLateSettings keeps a job from running without something that its flags ask for.
func (j *job) refuseLateSettings() error {
	for _, name := range []string{"env", "pip", "data", "setenv"} {
		if value := j.layers.Value(name); value.Source == confgen.Flag {
			return console.Problemf("remove what sparkship added, or remove "+value.Origin,
				"cannot apply %s: `%s` shows that the job already carries sparkship's settings", value.Origin, confgen.MarkerKey)
		}
	}
	return nil
}

func (j *job) readSettings() error {
	j.signals.catch()
	if err := j.readSwitches(); err != nil {
		return err
	}
	warning, err := j.layers.CheckConf()
	if err != nil {
		return err
	}
	if warning != nil {
		j.console.Log.Warn().Str("hint", console.HintOf(warning)).Msg("in the site's defaults: " + warning.Error())
	}
	if warning := j.layers.CheckVariables(); warning != nil {
		j.console.Log.Warn().Str("hint", console.HintOf(warning)).Msg(warning.Error())
	}
	j.settings, err = j.layers.Read()
	return err
}
