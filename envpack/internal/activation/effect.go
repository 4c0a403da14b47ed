package activation

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sparkship/envpack/host"
	"sparkship/internal/redact"
)

func effectOf(variables map[string]string, prefix string, framework host.Framework) (effect Effect) {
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
		case isBookkeeping(name) || slices.Contains(framework.Variables, name):
		case !strings.HasPrefix(value, Prefix) && redact.IsSecretVariable(name, variables[name]):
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

// isBookkeeping knows the variables that the shell and conda keep for themselves.
func isBookkeeping(name string) bool {
	switch name {
	case "_", "PWD", "OLDPWD", "SHLVL", "HOME", "CONDA_PREFIX", "PYTHONDONTWRITEBYTECODE", "PYTHONHOME":
		return true
	}
	return strings.Contains(name, "CONDA_BACKUP") || strings.HasPrefix(name, "_CONDA_SET_")
}
