// Package job is the first step of the flow. It reads a command line, the settings and the real Spark into a Job.
package job

import (
	"path/filepath"

	"sparkship/confgen"
	"sparkship/envpack/find"
	"sparkship/internal/environ"
	"sparkship/submit/console"
	"sparkship/submit/pyhook"
	"sparkship/submit/settings"
	"sparkship/submit/signals"
	"sparkship/submit/spark"
)

// A Caller is how and where we were started.
type Caller struct {
	// Name is the program that we stand in for, and Dir the working directory.
	Name, Dir string
	Vars      environ.Vars
	Console   *console.Console
	Signals   *signals.Catcher

	spareCache bool
}

// A Purpose says what is to become of a job.
type Purpose int

const (
	// Submit is a submit line, which ends as Spark unless it is a dry run.
	Submit Purpose = iota
	// Explain is a submit line that is always a dry run.
	Explain
	// Command is any other command. It has Spark's options but no application, and is never left untouched.
	Command
)

// A Request is what the user has asked for. Only a Command sets more than the first two fields.
type Request struct {
	Purpose Purpose
	// Words are a submit line, or the Spark options that a command was given.
	Words []string

	// Flags are the settings that a command was given.
	Flags []confgen.Option
	// Script is the absolute path of a script that some other program will submit.
	Script string
	// NoProject leaves the project's settings unread, for a command that chooses no environment.
	NoProject bool
	// Assume fills in what the options leave open, such as the master. It must not change its argument.
	Assume func(*confgen.Invocation) (*confgen.Invocation, error)
	// ExpectsCluster asks for a warning if only the local cache can be reached.
	ExpectsCluster bool
	// StartsProgram is for `run`, which leaves spark-env.sh and all shipping to the contexts that its program makes.
	StartsProgram bool
	// StartsLater is for a driver that starts at some later time, by which the image may be out of date.
	StartsLater bool
	// Driver is the question of a driver that is making a context. Its properties and its Python are the job's.
	Driver *pyhook.Question
	// NoFallback makes trouble with the store an error: the result may be used on another host, where our cache is not.
	NoFallback bool
}

// A Job is a request with all that bears on it.
type Job struct {
	Caller
	Request
	Line  confgen.Line
	Given settings.Given
	// Spark is empty, and SparkErr says why, if there is no real Spark. Only a Command can do without.
	Spark    *spark.Install
	SparkErr error
	DryRun   bool
	// Untouched is why Spark gets the line as it is. If it is set, the fields below may not be.
	Untouched     string
	handledBefore bool

	// SiteVars is the environment after spark-env.sh.
	SiteVars environ.Vars
	// Invocation includes what the request assumes. AsSparkReads does not.
	Invocation, AsSparkReads *confgen.Invocation
	Settings                 settings.Settings
	// CacheDir returns the private cache directory. Its first call makes it, so a job that ships nothing needs none.
	CacheDir func() (string, error)
}

// Ships reports whether the job runs on other hosts than this.
func (j Job) Ships() bool { return j.Invocation.Manager() != confgen.Local }

// LocalScript returns the path of the job's script, if it is a file on this host.
func (j Job) LocalScript() (path string, local bool) {
	if j.Script != "" {
		return j.Script, true
	}
	return j.Line.Script(j.Dir)
}

// Interactive reports whether the driver has no script, and imports from the working directory.
func (j Job) Interactive() bool { return j.Line.IsShell() || j.Line.HasMain }

// ProjectFile returns the file from which to search for the project. With no script, the search starts where the user is.
func (j Job) ProjectFile() (path string, local bool) {
	if path, local = j.LocalScript(); !local && (j.Line.Resource == "" || j.Interactive()) {
		path, local = filepath.Join(j.Dir, "job.py"), true
	}
	return path, local && filepath.IsAbs(path)
}

// projectSettings reads the `[tool.sparkship]` of the job's project.
func (j Job) projectSettings(warn func(error)) (settings.Project, error) {
	if file, local := j.ProjectFile(); local && !j.NoProject {
		return settings.ReadProject(file, warn)
	}
	return nil, nil
}

// ProjectVenv returns the `.venv` of the job's project.
func (j Job) ProjectVenv() (find.Env, bool) {
	if file, local := j.ProjectFile(); local {
		return find.ProjectVenv(file)
	}
	return find.Env{}, false
}

// OpenEnv opens an environment by a path as the user wrote it, which may be relative.
func OpenEnv(path string) (find.Env, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return find.Env{}, err
	}
	return find.Open(path)
}
