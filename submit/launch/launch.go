// Package launch is the last step of the flow. It works out the command that starts a job, and execs it.
package launch

import (
	"maps"
	"slices"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/internal/environ"
	"sparkship/submit/job"
	"sparkship/submit/publish"
	"sparkship/submit/pyhook"
	"sparkship/submit/spark"
)

// A Command is the words and the environment that the real Spark gets.
type Command struct {
	Words []string
	Vars  environ.Vars
	// Shipment is what Words adds to the job, and Exports what Vars adds for a driver on this host.
	Shipment confgen.Shipment
	Exports  map[string]string
}

// Unchanged returns the job's own command, less our options.
func Unchanged(j job.Job) Command { return Command{Words: programWords(j, j.Line.Words), Vars: j.Vars} }

// Plan returns the command that runs the job on an image.
func Plan(j job.Job, image *envpack.Image, stored []publish.Stored) (Command, error) {
	if image.Env == nil && len(image.DataDirs) == 0 && len(stored) == 0 && len(j.Settings.Setenv) == 0 {
		return Unchanged(j), nil
	}
	exports, err := driverVariables(j, image)
	if err != nil {
		return Command{}, err
	}
	c := Command{Vars: j.Vars, Exports: exports, Shipment: shipment(j, image, stored)}
	c.Words = programWords(j, j.Invocation.Rewrite(c.Shipment))
	for name := range exports {
		// spark-env.sh would overwrite our value. Given that script's result, Spark does not run it again.
		if j.SiteVars.Get(name) != j.Vars.Get(name) {
			c.Vars = j.SiteVars
		}
	}
	for _, name := range slices.Sorted(maps.Keys(exports)) {
		c.Vars = c.Vars.With(name, exports[name])
	}
	return c, nil
}

// Exec replaces this process with Spark. It returns only if that fails.
func Exec(j job.Job, c Command) error {
	j.Signals.Release()
	return j.Spark.Exec(c.Words, c.Vars)
}

// programWords drops the first word of a shell's line, since bin/pyspark adds it by itself.
func programWords(j job.Job, words []string) []string {
	if spark.IsShellName(j.Name) {
		return words[1:]
	}
	return words
}

// driverVariables are for a driver on this host, which inherits them from us.
func driverVariables(j job.Job, image *envpack.Image) (map[string]string, error) {
	if j.Invocation.ClusterMode() {
		return nil, nil
	}
	variables := localSetenv(j.Settings.Setenv, image.DataDirs)
	if image.Env == nil || !j.Ships() || j.Spark.Version().Major < 4 {
		return variables, nil
	}
	pythonPath, set := variables["PYTHONPATH"]
	if !set {
		pythonPath = j.SiteVars.Get("PYTHONPATH")
	}
	cacheDir, err := j.CacheDir()
	if err != nil {
		return nil, err
	}
	forHook, err := pyhook.Variables(cacheDir, image.Env.Python, pythonPath)
	maps.Copy(variables, forHook)
	return variables, err
}

// localSetenv points the values under ./ALIAS, alone or in a search path, at this host's data.
func localSetenv(setenv, dataDirs map[string]string) map[string]string {
	variables := map[string]string{}
	for name, value := range setenv {
		items := strings.Split(value, ":")
		for i, item := range items {
			for alias, dir := range dataDirs {
				if rest, ok := strings.CutPrefix(item, "./"+alias); ok && (rest == "" || rest[0] == '/') {
					items[i] = dir + rest
				}
			}
		}
		variables[name] = strings.Join(items, ":")
	}
	return variables
}
