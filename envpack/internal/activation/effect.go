package activation

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sparkship/envpack/internal/rewrite"
)

func effectOf(variables map[string]string, prefix string) (effect Effect) {
	// An archive of conda-pack's that was never conda-unpacked still holds the paths that its packages were built at.
	anyPrefix := regexp.MustCompile(regexp.QuoteMeta(prefix) + `|/[^\s:=]*_placehold[_placehod]*|/opt/anaconda1anaconda2anaconda3`)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := anyPrefix.ReplaceAllLiteralString(variables[name], Prefix)
		switch {
		case name == "PATH":
			effect.Path = slices.DeleteFunc(split(value), func(dir string) bool { return dir == Prefix+"/bin" || !strings.HasPrefix(dir, Prefix) })
		case name == "PYTHONPATH":
			effect.PythonPath = split(strings.ReplaceAll(value, Prefix, prefix))
		case name == "LD_LIBRARY_PATH":
			effect.LibraryPath = split(strings.ReplaceAll(value, Prefix, prefix))
		case staysHere(name):
		case !strings.HasPrefix(value, Prefix) && isCredential(name, variables[name]):
			effect.Withheld = append(effect.Withheld, name)
		default:
			effect.Variables = append(effect.Variables, name+"="+value)
		}
	}
	return effect
}

func split(list string) []string {
	return slices.DeleteFunc(filepath.SplitList(list), func(entry string) bool { return entry == "" })
}

// staysHere knows the shell's and conda's own bookkeeping, and what must remain the node's: Java, Spark and Hadoop.
func staysHere(name string) bool {
	switch name {
	case "_", "PWD", "OLDPWD", "SHLVL", "HOME", "CONDA_PREFIX", "PYTHONDONTWRITEBYTECODE", "PYTHONHOME",
		"JAVA_HOME", "JAVA_LD_LIBRARY_PATH", "SPARK_HOME", "SPARK_CONF_DIR", "PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON",
		"HADOOP_HOME", "HADOOP_CONF_DIR", "YARN_CONF_DIR":
		return true
	}
	return strings.Contains(name, "CONDA_BACKUP") || strings.HasPrefix(name, "_CONDA_SET_")
}

func isCredential(name, value string) bool {
	if rewrite.RedactURLs(value) != value {
		return true
	}
	words := strings.Split(strings.ToUpper(name), "_")
	return words[len(words)-1] == "KEY" || slices.ContainsFunc(words, func(word string) bool {
		return slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY"}, func(secret string) bool {
			return strings.HasSuffix(word, secret)
		}) || word == "PASS" || word == "PWD"
	})
}
