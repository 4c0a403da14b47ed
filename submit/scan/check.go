package scan

import (
	"cmp"
	"maps"
	"slices"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/internal/hint"
	"sparkship/submit/choose"
	"sparkship/submit/job"
)

// Check refuses a job that Spark would not run as its settings ask. It is cheap, so it comes before any build.
func Check(j job.Job, choice choose.Choice) error {
	hasEnv := choice.HasEnvironment()
	if !hasEnv && len(j.Settings.Data) == 0 {
		return CheckSetenv(j, hasEnv)
	}
	return cmp.Or(checkAliases(j, hasEnv), checkSparkShipsArchives(j), CheckSetenv(j, hasEnv))
}

// checkAliases refuses two things under one name, of which Spark would silently let one win.
func checkAliases(j job.Job, hasEnv bool) error {
	owners := map[string]string{}
	if hasEnv {
		owners[envpack.EnvAlias], owners[envpack.CodeAlias] = "the environment", "the environment's code"
	}
	clash := func(alias, first, second string) error {
		return hint.Errorf("give one of them another name, as PATH#ALIAS",
			"the name `%s` is used twice beside the job: for %s and for `%s`", alias, first, second)
	}
	for _, data := range j.Settings.Data {
		if owner, taken := owners[data.Alias]; taken {
			return clash(data.Alias, owner, data.Path)
		}
		owners[data.Alias] = "`" + data.Path + "`"
	}
	for _, alias := range slices.Sorted(maps.Keys(owners)) {
		if item, taken := j.Invocation.Occupant(alias); taken {
			return clash(alias, owners[alias], item)
		}
	}
	return nil
}

func checkSparkShipsArchives(j job.Job) error {
	if j.Ships() && j.Invocation.StartsConnectServer() {
		return hint.Errorf(job.ConnectFix, "cannot ship to a job that uses Spark Connect: its workers start where the environment is not")
	}
	if !j.Ships() || j.Invocation.Manager() == confgen.YARN {
		return nil
	}
	if version := j.Spark.Version(); version.Before(3, 1) {
		return hint.Errorf("use YARN or Spark 3.1 or newer, or set SPARKSHIP_DISABLE=1 to run on the nodes' own Python",
			"cannot ship to `%s`: Spark %s unpacks archives only on YARN", j.Invocation.Master.Text, version)
	}
	if j.Settings.Store == "" { // The archives will lie in the local cache.
		return j.Invocation.CheckArchives([]string{"file:/"})
	}
	return nil
}

// CheckSetenv refuses a value that only a shipped environment's start-up hook could carry intact.
func CheckSetenv(j job.Job, hasEnv bool) error {
	for _, name := range slices.Sorted(maps.Keys(j.Settings.Setenv)) {
		if name == "PYSPARK_PYTHON" || name == "PYSPARK_DRIVER_PYTHON" {
			return hint.Errorf("choose the Python with `--ship-env`", "cannot set %s with `setenv`", name)
		}
		if !hasEnv && !j.Invocation.CarriesVerbatim(j.Settings.Setenv[name]) {
			return hint.Errorf("ship an environment, which carries any value exactly, or use a value without `$`, quotes, braces and backslashes",
				"cannot set %s: Spark and the cluster would take its value for syntax and change it", name)
		}
	}
	return nil
}
