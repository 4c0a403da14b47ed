package submit

import (
	"maps"
	"slices"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/submit/console"
)

// checkAliases refuses two things under one name, of which Spark would silently let one win.
func (j *job) checkAliases(hasEnv bool) error {
	owners := map[string]string{}
	if hasEnv {
		owners[envpack.EnvAlias], owners[envpack.CodeAlias] = "the environment", "the environment's code"
	}
	clash := func(alias, first, second string) error {
		return console.Problemf("give one of them another name, as PATH#ALIAS",
			"the name `%s` is used twice beside the job: for %s and for `%s`", alias, first, second)
	}
	for _, data := range j.settings.Data {
		if owner, taken := owners[data.Alias]; taken {
			return clash(data.Alias, owner, data.Path)
		}
		owners[data.Alias] = "`" + data.Path + "`"
	}
	for _, alias := range slices.Sorted(maps.Keys(owners)) {
		if item, taken := j.inv.Occupant(alias); taken {
			return clash(alias, owners[alias], item)
		}
	}
	return nil
}

func (j *job) checkSparkShipsArchives() error {
	if !j.ships() || j.inv.Manager() == confgen.YARN {
		return nil
	}
	if version := j.spark.Version(); version.Before(3, 1) {
		return console.Problemf("use YARN or Spark 3.1 or newer, or set SPARKSHIP_DISABLE=1 to run on the nodes' own Python",
			"cannot ship to `%s`: Spark %s unpacks archives only on YARN", j.inv.Master.Text, version)
	}
	return nil
}

// checkSetenv refuses a value that only a shipped environment's start-up hook could carry intact.
func (j *job) checkSetenv(hasEnv bool) error {
	for _, name := range slices.Sorted(maps.Keys(j.settings.Setenv)) {
		if name == "PYSPARK_PYTHON" || name == "PYSPARK_DRIVER_PYTHON" {
			return console.Problemf("choose the Python with `--ship-env`", "cannot set %s with `setenv`", name)
		}
		if !hasEnv && !j.inv.CarriesVerbatim(j.settings.Setenv[name]) {
			return console.Problemf("ship an environment, which carries any value exactly, or use a value without `$`, quotes, braces and backslashes",
				"cannot set %s: Spark and the cluster would take its value for syntax and change it", name)
		}
	}
	return nil
}
