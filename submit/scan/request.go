package scan

import (
	"net/url"
	"strings"

	"sparkship/envpack"
	"sparkship/envpack/build"
	"sparkship/envpack/host"
	"sparkship/internal/disk"
	"sparkship/submit/advice"
	"sparkship/submit/choose"
	"sparkship/submit/job"
	"sparkship/submit/spark"
)

// request puts a job in envpack's terms.
func request(j job.Job, choice choose.Choice, cacheDir string, o options) envpack.Request {
	s := j.Settings
	r := envpack.Request{
		Host: Host(j, cacheDir),
		Source: build.Source{
			Env: choice.Env, Path: choice.Path, Pip: choice.Pip,
			Python: s.Python, Programs: s.Programs,
			Refresh: s.Refresh && !j.DryRun, // Later submits would get what it resolves.
		},
		Exclude: s.Exclude, Include: s.Include, NodeGlibc: s.NodeGlibc, StaysHere: o.staysHere,
		Progress: func(label string) envpack.Progress { return j.Console.Begin(label) },
	}
	if file, local := j.ProjectFile(); local {
		r.Source.Job = file
	}
	if script, local := j.LocalScript(); local {
		r.Job.Script, r.Job.Args = script, j.Line.AppArgs
	}
	r.Job.Interactive, r.Advice = j.Interactive(), advice.LeftBehind
	if store, err := url.Parse(s.Store); err == nil && (store.Scheme == "" || store.Scheme == "file") && store.Path != "" {
		r.Job.Never = []string{disk.Absolute(j.Dir, store.Path)}
	}
	r.Source.PipDir, r.Start = s.PipDir, start(j)
	if j.Driver != nil {
		r.Job.ImportDirs, r.Job.Modules = j.Driver.ImportDirs, j.Driver.Modules
	} else if module, _, _ := strings.Cut(j.Line.Main, ":"); j.Line.HasMain {
		r.Job.Modules, r.Job.Args = []string{module, module + ".__main__"}, j.Line.AppArgs
	}
	if o.data {
		for _, data := range s.Data {
			r.Data = append(r.Data, envpack.Data(data))
		}
	}
	return r
}

// start holds what `image` needs to run the job again.
func start(j job.Job) envpack.Start {
	s := envpack.Start{Main: j.Line.Main}
	if j.Driver != nil {
		s.Main = j.Driver.Main
	}
	for _, pair := range j.Given.Project["setenv"] {
		name, _, _ := strings.Cut(pair.Text, "=")
		s.Variables, s.Settings = append(s.Variables, name), pair.Origin
	}
	return s
}

// Host describes this host to envpack.
func Host(j job.Job, cacheDir string) host.Host {
	return host.Host{
		// The caller's variables, not the site's: what spark-env.sh puts on PYTHONPATH is on the nodes already.
		Dir: j.Dir, CacheDir: cacheDir, Environ: j.Vars, Workers: j.Settings.Workers, Refresh: j.Settings.Refresh,
		Log: j.Console.Log, Warn: func(err error) { j.Console.Notify(err) }, Framework: spark.Framework(j.Spark.Home),
	}
}
