// Package launch is the last step of the flow. It works out the command that starts a job, and execs it.
package launch

import (
	"maps"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/internal/environ"
	"sparkship/submit/job"
	"sparkship/submit/publish"
	"sparkship/submit/spark"
)

// A Command is the words and the environment that the real Spark gets.
type Command struct {
	Words []string
	Vars  environ.Vars
	// Shipment is what Words adds to the job. For a driver on this host, Vars adds the job's Exports and our Hook.
	Shipment      confgen.Shipment
	Exports, Hook map[string]string
}

// Unchanged returns the job's own command, less our options.
func Unchanged(j job.Job) Command { return Command{Words: programWords(j, j.Line.Words), Vars: j.Vars} }

// Plan returns the command that runs the job on an image.
func Plan(j job.Job, image *envpack.Image, stored []publish.Stored) (_ Command, err error) {
	if image.Env == nil && len(image.DataDirs) == 0 && len(stored) == 0 && len(j.Settings.Setenv) == 0 {
		return Unchanged(j), nil
	}
	c := Command{Vars: j.Vars, Shipment: shipment(j, image, stored)}
	if err := j.Invocation.CheckArchives(c.Shipment.Archives); err != nil {
		return Command{}, err
	}
	c.Words = programWords(j, j.Invocation.Rewrite(c.Shipment))
	if !j.Invocation.ClusterMode() {
		c.Exports = localSetenv(j.Settings.Setenv, image.DataDirs)
	}
	if c.Hook, err = hookVariables(j, image, c.Exports); err != nil {
		return Command{}, err
	}
	added := c.DriverVariables()
	for name := range added {
		// spark-env.sh would overwrite our value. Given that script's result, Spark does not run it again.
		if j.SiteVars.Get(name) != j.Vars.Get(name) {
			c.Vars = j.SiteVars
		}
	}
	c.Vars = c.Vars.WithAll(added)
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

// DriverVariables returns all that a driver on this host inherits from us.
func (c Command) DriverVariables() map[string]string {
	variables := map[string]string{}
	maps.Copy(variables, c.Exports)
	maps.Copy(variables, c.Hook)
	return variables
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
