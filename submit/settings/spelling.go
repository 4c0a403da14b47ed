package settings

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/xrash/smetrics"

	"sparkship/confgen"
	"sparkship/submit/console"
)

// CheckFlags refuses a flag that is unknown or has lost its value.
func (l Layers) CheckFlags() error {
	for _, flag := range l.Flags {
		d, known := Find(flag.Name)
		if !known {
			return console.Problemf("did you mean `"+l.FlagPrefix+nearest(flag.Name)+"`? `sparkship help submit` lists them all",
				"unknown option `%s`", l.FlagPrefix+flag.Name)
		}
		// An unset shell variable in `--ship-env "$ENV"` must not ship some other environment.
		lost := flag.Value == "" && d.Name == "env" || !flag.HasValue || strings.HasPrefix(flag.Value, "--") && d.Kind != Words
		if d.Kind != Switch && lost {
			return console.Problemf("write `"+l.FlagPrefix+d.Name+" VALUE`, and check that any shell variable in it is set",
				"`%s` has no value", l.FlagPrefix+d.Name)
		}
	}
	return nil
}

// CheckConf finds misspelt properties. The job's own are an error. The site's are only a
// warning, since they reach every job on the host.
func (l Layers) CheckConf() (warning, err error) {
	for _, key := range slices.Sorted(maps.Keys(l.Conf)) {
		name, ours := strings.CutPrefix(key, ConfPrefix)
		if _, known := Find(name); known || !ours || key == confgen.MarkerKey || strings.HasPrefix(name, "setenv.") {
			continue
		}
		problem := console.Problemf("did you mean `"+ConfPrefix+nearest(name)+"`?", "unknown setting `%s`", key)
		if l.Conf[key].FromJob() {
			return warning, problem
		}
		warning = errors.Join(warning, problem)
	}
	return warning, nil
}

func nearest(name string) string {
	distance := func(d Definition) int { return smetrics.WagnerFischer(strings.ToLower(name), d.Name, 1, 1, 2) }
	return slices.MinFunc(Definitions, func(a, b Definition) int { return distance(a) - distance(b) }).Name
}
