package choose

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack/build"
	"sparkship/envpack/find"
	"sparkship/internal/hint"
	"sparkship/internal/redact"
	"sparkship/submit/console"
	"sparkship/submit/job"
	"sparkship/submit/output"
	"sparkship/submit/storage"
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

// firstRule returns the choice of the first rule that applies. An `env` from the site's defaults counts only
// if no rule finds an environment.
func firstRule(ctx context.Context, j job.Job) (Choice, error) {
	setting := j.Settings.Env
	if setting.Text != "" && setting.Source != confgen.SiteFile {
		return named(ctx, j, setting)
	}
	if own, ok := ownPython(j); ok {
		if pip := j.Given.Value("pip"); pip.Text != "" && pip.Source != confgen.SiteFile {
			return Choice{}, hint.Errorf("remove one of the two, or name the environment to install on with `--ship-env`",
				"cannot apply %s: %s", pip.Origin, own)
		}
		return Choice{Rule: ruleOwnPython, Reason: own}, nil
	}
	for _, rule := range []func(context.Context, job.Job) (Choice, error){fromScript, fromPysparkPython, fromActive} {
		if found, err := rule(ctx, j); err != nil || found.Rule != 0 {
			return found, err
		}
	}
	if env, ok := j.ProjectVenv(); ok {
		reason := "it is the project's `.venv`"
		if filepath.Base(env.Prefix) != ".venv" {
			reason = "it is the project's default pixi environment"
		}
		return Choice{Rule: ruleProjectVenv, Reason: reason, Env: &env}, nil
	}
	if setting.Text != "" {
		return named(ctx, j, setting)
	}
	if len(j.Settings.Pip) > 0 {
		return Choice{Rule: ruleNone, Reason: "it holds the packages of " + j.Given.Value("pip").Origin + " alone"}, nil
	}
	return Choice{Rule: ruleNone, Reason: whyNone(j)}, nil
}

func whyNone(j job.Job) string {
	reason := "none is active"
	if j.Vars.Get("CONDA_PREFIX") != "" {
		reason = "the active conda environment is conda's base or has no Python"
	}
	reason += ", and the project has no `.venv`"
	if file, local := j.ProjectFile(); local {
		dirs := find.ProjectDirs(filepath.Dir(file))
		if at := slices.IndexFunc(dirs, build.IsSource); at >= 0 {
			if refusal := build.Refusal(dirs[at]); refusal != nil {
				return reason + "; " + console.OneLine(refusal)
			}
			reason += "; `--ship-env " + output.Quote(dirs[at]) + "` would build one"
		}
	}
	return reason
}

func ownPython(j job.Job) (reason string, ok bool) {
	if origin, ok := j.Invocation.OwnPython(); ok {
		return "the job sets its own Python, with `" + origin + "`", true
	}
	if runningPythonDecides(j) {
		return "a Python that is already running has chosen the executors' Python", true
	}
	return "", false
}

// runningPythonDecides is true for the call with which `python script.py` starts its JVM:
// no flag of ours can change what its executors run.
func runningPythonDecides(j job.Job) bool {
	return j.Line.Resource == confgen.Gateway && j.Ships() && j.Vars.Get("PYSPARK_PYTHON") != NodePython
}

// named reads the `env` setting.
func named(ctx context.Context, j job.Job, setting confgen.Value) (Choice, error) {
	if runningPythonDecides(j) && setting.Source != confgen.SiteFile {
		return Choice{}, hint.Errorf("start Python with `sparkship run`",
			"cannot apply %s: a Python that is already running has chosen the executors' Python", setting.Origin)
	}
	found := Choice{Rule: ruleSetting, Reason: "it is named by " + setting.Origin}
	if storage.IsURI(setting.Text) {
		var err error
		if found.Path, found.URI, err = storage.Fetch(ctx, j, setting.Text); err != nil {
			return found, fmt.Errorf("cannot apply %s: %w", setting.Origin, err)
		}
		return found, nil
	}
	path, err := filepath.Abs(setting.Path())
	if err != nil {
		return found, err
	}
	if build.IsSource(path) {
		found.Path = path
		return found, nil
	}
	env, err := job.OpenEnv(path)
	if err != nil && !strings.Contains(setting.Text, "/") {
		if conda, ok := find.CondaByName(setting.Text, j.Vars); ok {
			env, err = conda, nil
		} else if programs := j.Vars.OnPath(setting.Text); len(programs) > 0 && strings.HasPrefix(setting.Text, "python") {
			env, err = job.OpenEnv(programs[0])
		}
	}
	if _, missing := os.Lstat(path); err != nil && errors.Is(missing, fs.ErrNotExist) {
		return found, hint.Errorf("give an environment, an interpreter, a conda name, a project, a requirements or lock file, a pex or an archive",
			"cannot use `%s`, from %s: there is no such file, directory or conda environment", redact.Quotation(setting.Text), setting.Origin)
	}
	found.Env = &env
	return found, err
}

func fromScript(_ context.Context, j job.Job) (Choice, error) {
	script, local := j.LocalScript()
	if info, err := os.Stat(script); !local || err != nil || !info.Mode().IsRegular() {
		return Choice{}, nil // Spark reports a missing script, and a pipe can be read only once.
	}
	if inline, err := build.HasInlineMetadata(script); err != nil || !inline {
		return Choice{}, err
	}
	return Choice{Rule: ruleInlineMetadata, Reason: "the script has inline metadata", Path: script}, nil
}

func fromPysparkPython(ctx context.Context, j job.Job) (Choice, error) {
	python := j.Vars.Get("PYSPARK_PYTHON")
	if python == "" {
		return Choice{}, nil
	}
	if j.Vars.Get("SPARK_ENV_LOADED") != "" { // bin/pyspark has run spark-env.sh, so the value may be the site's.
		site, err := j.SiteEnv(ctx, j.Vars.Without("SPARK_ENV_LOADED", "PYSPARK_PYTHON"))
		if err != nil || site.Get("PYSPARK_PYTHON") == python {
			return Choice{}, err
		}
	}
	return fromInterpreter(j, python, rulePysparkPython, "PYSPARK_PYTHON belongs to it")
}

func fromActive(_ context.Context, j job.Job) (Choice, error) {
	if prefix := j.Vars.Get("VIRTUAL_ENV"); prefix != "" {
		env, err := job.OpenEnv(prefix)
		if err != nil {
			return Choice{}, hint.Errorf("mend the venv, or run `deactivate`", "cannot use the active venv, from VIRTUAL_ENV: %w", err)
		}
		return unlessHostWide(env, ruleActive, "it is the active venv"), nil
	}
	if prefix := j.Vars.Get("CONDA_PREFIX"); prefix != "" {
		found, err := fromInterpreter(j, filepath.Join(prefix, "bin", "python"), ruleActive, "it is the active conda environment")
		if err != nil || found.Rule != 0 {
			return found, err
		}
	}
	return fromInterpreter(j, "python3", ruleActive, "`python3` on PATH belongs to it")
}

// fromInterpreter chooses the venv or conda environment that an interpreter belongs to, if there is one.
func fromInterpreter(j job.Job, python string, rule int, reason string) (Choice, error) {
	if programs := j.Vars.OnPath(python); len(programs) > 0 {
		python = programs[0]
	}
	env, err := job.OpenEnv(python)
	if err == nil {
		return unlessHostWide(env, rule, reason), nil
	}
	// A venv whose base has gone must stop the job. A path that exists only on the nodes must not.
	if _, marker := os.Stat(filepath.Join(filepath.Dir(python), "..", "pyvenv.cfg")); marker == nil && strings.Contains(python, "/") {
		return Choice{}, err
	}
	return Choice{}, nil
}

// unlessHostWide passes over the Pythons that serve the whole host: they travel only when named.
func unlessHostWide(env find.Env, rule int, reason string) Choice {
	if env.Kind == find.Standalone || env.IsCondaBase() {
		return Choice{}
	}
	return Choice{Rule: rule, Reason: reason, Env: &env}
}
