package launch

import (
	"os"
	"slices"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/submit/job"
	"sparkship/submit/pyhook"
	"sparkship/submit/spark"
)

// choosesEnvironment names the settings that have done their work once a driver runs. They may hold credentials.
var choosesEnvironment = []string{"env", "pip", "python", "uv", "poetry", "conda", "refresh", "dry-run"}

// Session returns what any driver that is started for the job must remember.
func Session(j job.Job) (s pyhook.Session, err error) {
	s.Dir, s.Main = j.Dir, j.Line.Main
	s.Flags = slices.DeleteFunc(slices.Clone(j.Given.Flags), func(o confgen.Option) bool { return slices.Contains(choosesEnvironment, o.Name) })
	s.Options = UnrecordedOptions(j.Line)
	cacheDir, err := j.CacheDir()
	if err != nil {
		return s, err
	}
	if s.Metadata, err = pyhook.Metadata(cacheDir, spark.Framework(j.Spark.Home)); err != nil {
		return s, err
	}
	s.Program, err = os.Executable()
	return s, err
}

// UnrecordedOptions returns the options of a line that bear on shipping, and that a context's properties do not show.
func UnrecordedOptions(line confgen.Line) (words []string) {
	for _, option := range line.Options {
		if slices.Contains([]string{"--properties-file", "--proxy-user", "--principal", "--keytab"}, option.Name) {
			words = append(words, option.Name, option.Value)
		}
	}
	return words
}

// hookVariables load the hook into a driver on this host. exports are the job's own variables for that driver.
func hookVariables(j job.Job, image *envpack.Image, exports map[string]string) (map[string]string, error) {
	if j.Invocation.ClusterMode() || j.Driver != nil || j.StartsProgram || image.Env == nil && len(image.DataDirs) == 0 {
		return nil, nil
	}
	session, err := Session(j)
	if err != nil {
		return nil, err
	}
	if !j.StartsLater {
		session.Master, session.PythonPath = j.Invocation.Master.Text, j.Vars.Get("PYTHONPATH")
	}
	if image.Env != nil {
		session.Python = image.Env.Python
	}
	pythonPath, set := exports["PYTHONPATH"]
	if !set {
		pythonPath = j.SiteVars.Get("PYTHONPATH")
	}
	cacheDir, err := j.CacheDir()
	if err != nil {
		return nil, err
	}
	return pyhook.Variables(cacheDir, session, pythonPath)
}
