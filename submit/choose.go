package submit

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack/build"
	"sparkship/envpack/find"
	"sparkship/internal/disk"
	"sparkship/submit/console"
)

// The rules that choose an environment, in their order; docs/environment.md has the same numbers.
const (
	ruleSetting = iota + 1
	ruleOwnPython
	ruleInlineMetadata
	rulePysparkPython
	ruleActive
	ruleProjectVenv
	ruleNone
)

// A choice is a ready environment, a source to build one from, or neither.
type choice struct {
	rule   int
	reason string
	env    *find.Env
	source string
}

// builds reports whether the job's environment comes out of our cache.
func (j *job) builds(c choice) bool {
	return c.source != "" || len(j.settings.Pip) > 0 && c.rule != ruleOwnPython
}

func (j *job) choose(ctx context.Context) (choice, error) {
	setting := j.settings.Env
	if setting.Text != "" && setting.Source != confgen.SiteFile {
		return j.named(setting)
	}
	if own, ok := j.ownPython(); ok {
		if pip := j.layers.Value("pip"); pip.Text != "" && pip.Source != confgen.SiteFile {
			return choice{}, console.Problemf("remove one of the two, or name the environment to install on with `--ship-env`",
				"cannot apply %s: %s", pip.Origin, own)
		}
		return choice{rule: ruleOwnPython, reason: own}, nil
	}
	for _, rule := range []func(context.Context) (choice, error){j.fromScript, j.fromPysparkPython, j.fromActive} {
		if found, err := rule(ctx); err != nil || found.rule != 0 {
			return found, err
		}
	}
	if env, ok := j.projectVenv(); ok {
		return choice{rule: ruleProjectVenv, reason: "it is the project's `.venv`", env: &env}, nil
	}
	if setting.Text != "" {
		return j.named(setting)
	}
	if len(j.settings.Pip) > 0 {
		return choice{rule: ruleNone, reason: "it holds the packages of " + j.layers.Value("pip").Origin + " alone"}, nil
	}
	return choice{rule: ruleNone, reason: j.whyNone()}, nil
}

func (j *job) whyNone() string {
	reason := "none is active"
	if j.vars.Get("CONDA_PREFIX") != "" {
		reason = "the active conda environment is conda's base or has no Python"
	}
	reason += ", and the project has no `.venv`"
	if file, local := j.inProject(); local {
		dirs := find.ProjectDirs(filepath.Dir(file))
		if at := slices.IndexFunc(dirs, build.IsSource); at >= 0 {
			reason += "; `--ship-env " + quoteWords(dirs[at:at+1]) + "` would build one"
		}
	}
	return reason
}

func (j *job) ownPython() (reason string, ok bool) {
	if origin, ok := j.inv.OwnPython(); ok {
		return "the job sets its own Python, with `" + origin + "`", true
	}
	if j.runningPythonDecides() {
		return "a Python that is already running has chosen the executors' Python", true
	}
	return "", false
}

// runningPythonDecides is true for the call with which `python script.py` starts its JVM:
// no flag of ours can change what its executors run.
func (j *job) runningPythonDecides() bool {
	return j.line.Resource == confgen.Gateway && j.ships() && j.vars.Get("PYSPARK_PYTHON") != nodePython
}

// named reads the `env` setting.
func (j *job) named(setting confgen.Value) (choice, error) {
	if j.runningPythonDecides() && setting.Source != confgen.SiteFile {
		return choice{}, console.Problemf("run `eval \"$(sparkship upload --format shell)\"` before you start Python",
			"cannot apply %s: a Python that is already running has chosen the executors' Python", setting.Origin)
	}
	found := choice{rule: ruleSetting, reason: "it is named by " + setting.Origin}
	path, err := filepath.Abs(setting.Text)
	if err != nil {
		return found, err
	}
	if build.IsSource(path) {
		found.source = path
		return found, nil
	}
	env, err := find.Open(path)
	if err != nil && !strings.Contains(setting.Text, "/") {
		if conda, ok := find.CondaByName(setting.Text, j.vars); ok {
			env, err = conda, nil
		} else if programs := j.vars.OnPath(setting.Text); len(programs) > 0 && strings.HasPrefix(setting.Text, "python") {
			env, err = find.Open(programs[0])
		}
	}
	if _, missing := os.Lstat(path); err != nil && errors.Is(missing, fs.ErrNotExist) {
		return found, console.Problemf("give an environment, an interpreter, a conda name, a project, a requirements or lock file, a pex or an archive",
			"cannot use `%s`, from %s: there is no such file, directory or conda environment", setting.Text, setting.Origin)
	}
	found.env = &env
	return found, err
}

func (j *job) fromScript(context.Context) (choice, error) {
	script, local := j.script()
	if info, err := os.Stat(script); !local || err != nil || !info.Mode().IsRegular() {
		return choice{}, nil // Spark reports a missing script, and a pipe can be read only once.
	}
	if inline, err := build.HasInlineMetadata(script); err != nil || !inline {
		return choice{}, err
	}
	return choice{rule: ruleInlineMetadata, reason: "the script has inline metadata", source: script}, nil
}

func (j *job) fromPysparkPython(ctx context.Context) (choice, error) {
	python := j.vars.Get("PYSPARK_PYTHON")
	if python == "" {
		return choice{}, nil
	}
	if j.vars.Get("SPARK_ENV_LOADED") != "" { // bin/pyspark has run spark-env.sh, so the value may be the site's.
		site, err := j.spark.SiteEnv(ctx, j.vars.Without("SPARK_ENV_LOADED").Without("PYSPARK_PYTHON"))
		if err != nil || site.Get("PYSPARK_PYTHON") == python {
			return choice{}, err
		}
	}
	return j.owning(python, rulePysparkPython, "PYSPARK_PYTHON belongs to it")
}

func (j *job) fromActive(context.Context) (choice, error) {
	if prefix := j.vars.Get("VIRTUAL_ENV"); prefix != "" {
		env, err := find.Open(disk.Absolute(j.dir, prefix))
		if err != nil {
			return choice{}, console.Problemf("mend the venv, or run `deactivate`", "cannot use the active venv, from VIRTUAL_ENV: %w", err)
		}
		return unlessShared(env, ruleActive, "it is the active venv"), nil
	}
	if prefix := j.vars.Get("CONDA_PREFIX"); prefix != "" {
		found, err := j.owning(filepath.Join(prefix, "bin", "python"), ruleActive, "it is the active conda environment")
		if err != nil || found.rule != 0 {
			return found, err
		}
	}
	return j.owning("python3", ruleActive, "`python3` on PATH belongs to it")
}

// owning chooses the venv or conda environment that an interpreter belongs to, if there is one.
func (j *job) owning(python string, rule int, reason string) (choice, error) {
	if programs := j.vars.OnPath(python); len(programs) > 0 {
		python = programs[0]
	}
	env, err := find.Open(disk.Absolute(j.dir, python))
	if err == nil {
		return unlessShared(env, rule, reason), nil
	}
	// A venv whose base has gone must stop the job. A path that exists only on the nodes must not.
	if _, marker := os.Stat(filepath.Join(filepath.Dir(python), "..", "pyvenv.cfg")); marker == nil && strings.Contains(python, "/") {
		return choice{}, err
	}
	return choice{}, nil
}

// unlessShared passes over the Pythons that serve the whole host: they travel only when named.
func unlessShared(env find.Env, rule int, reason string) choice {
	if env.Kind == find.Standalone || env.IsCondaBase() {
		return choice{}
	}
	return choice{rule: rule, reason: reason, env: &env}
}
