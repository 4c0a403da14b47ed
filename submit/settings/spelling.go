package settings

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/xrash/smetrics"

	"sparkship/confgen"
	"sparkship/internal/hint"
)

// CheckFlags refuses a flag that is unknown or has lost its value.
func (g Given) CheckFlags() error {
	for _, flag := range g.Flags {
		d, known := Find(flag.Name)
		if !known {
			return hint.Errorf("did you mean `"+g.FlagPrefix+nearest(flag.Name)+"`? `sparkship help submit` lists them all",
				"unknown option `%s`", g.FlagPrefix+flag.Name)
		}
		// An unset shell variable in `--ship-env "$ENV"` must not ship some other environment.
		lost := flag.Value == "" && d.Name == "env" || !flag.HasValue || strings.HasPrefix(flag.Value, "--") && d.Kind != Words
		if d.Kind != Switch && lost {
			return hint.Errorf("write `"+g.FlagPrefix+d.Name+" VALUE`, and check that any shell variable in it is set",
				"`%s` has no value", g.FlagPrefix+d.Name)
		}
	}
	return nil
}

// CheckSwallowed is for a line with no Python job. It refuses one on which a flag of ours has taken the script or an
// option, or has left its value to pass for the application.
func (g Given) CheckSwallowed(line confgen.Line) error {
	application := line.Resource
	// An alias may put `--ship-exclude setup.py` on every line.
	wellFormed := !line.Submits() || line.IsJVMOrR()
	for _, flag := range g.Flags {
		d, _ := Find(flag.Name)
		_, notSwitch := parseSwitch(application)
		tookSparksWord := strings.HasSuffix(flag.Value, ".py") || strings.HasPrefix(flag.Value, "--")
		switch name := g.FlagPrefix + d.Name; {
		case tookSparksWord && (d.Kind == Text || !wellFormed):
			return hint.Errorf("write `"+name+" VALUE` before the script, and check that any shell variable in it is set",
				"`%s` has taken `%s` as its value, which leaves no Python job", name, flag.Value)
		case d.Kind == Switch && !flag.HasValue && application != "" && notSwitch == nil:
			return hint.Errorf("write `"+name+"="+application+"`", "`%s` takes no separate value, but is followed by `%s`", name, application)
		}
	}
	return nil
}

// CheckVariables finds a misspelt variable. Only a near miss counts: other programs, and we, use the prefix too.
func (g Given) CheckVariables() error {
	for _, pair := range g.Vars {
		variable, _, _ := strings.Cut(pair, "=")
		name, ours := strings.CutPrefix(variable, "SPARKSHIP_")
		if !ours {
			continue
		}
		name = strings.ReplaceAll(name, "_", "-")
		if d, _ := Find(nearest(name)); d.Variable() != variable && distance(name, d.Name) <= 2 {
			return hint.Errorf("did you mean "+d.Variable()+"?", "unknown variable %s", variable)
		}
	}
	return nil
}

// CheckConf finds misspelt properties. The job's own are an error. The site's are only a
// warning, since they reach every job on the host.
func (g Given) CheckConf() (warning, err error) {
	for _, key := range slices.Sorted(maps.Keys(g.Conf)) {
		name, ours := strings.CutPrefix(strings.ToLower(key), ConfPrefix)
		if _, known := Find(name); !ours || known && key == ConfPrefix+name || key == confgen.MarkerKey || strings.HasPrefix(key, ConfPrefix+"setenv.") {
			continue
		}
		problem := hint.Errorf("did you mean `"+ConfPrefix+nearest(name)+"`?", "unknown setting `%s`", key)
		if g.Conf[key].FromJob() {
			return warning, problem
		}
		warning = errors.Join(warning, problem)
	}
	return warning, nil
}

// checkProperty finds the habits of other formats in a value from one of Spark's files. Its error is the fix.
func checkProperty(d Definition, value confgen.Value) error {
	switch {
	case value.Source != confgen.JobFile && value.Source != confgen.SiteFile || d.Kind == Pairs:
	case strings.Contains(value.Text, " #") || strings.Contains(value.Text, "\t#"):
		return errors.New("give the comment a line of its own: Spark takes it for part of the value")
	case d.Kind != Words && strings.IndexAny(value.Text, `"'`) == 0:
		return errors.New("remove the quotes: Spark takes them for part of the value")
	}
	return nil
}

func nearest(typed string) string {
	var names []string
	for _, d := range Definitions {
		names = append(names, d.Name)
	}
	name, _ := Nearest(typed, names)
	return name
}

// Nearest returns the name that is most like what was typed, and how many letters must be added and removed to make it.
func Nearest(typed string, names []string) (name string, edits int) {
	name = slices.MinFunc(names, func(a, b string) int { return distance(typed, a) - distance(typed, b) })
	return name, distance(typed, name)
}

func distance(typed, name string) int {
	return smetrics.WagnerFischer(strings.ToLower(typed), name, 1, 1, 2)
}
