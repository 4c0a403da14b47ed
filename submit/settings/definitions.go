// Package settings reads sparkship's settings in each of their spellings.
package settings

import (
	"strings"

	"sparkship/confgen"
)

// ConfPrefix begins the Spark property of every setting.
const ConfPrefix = "spark.sparkship."

// A Kind says how a setting's text is read.
type Kind int

// The kinds.
const (
	Text Kind = iota
	Switch
	// List is a repeatable flag, and comma-separated in the other spellings.
	List
	// Words is split as a shell would split it; repeated flags add up.
	Words
	// Pairs holds KEY=VALUE items, each key with its own precedence.
	Pairs
)

// A Definition describes one setting. In Usage, the word in backticks is the placeholder.
type Definition struct {
	Name  string
	Kind  Kind
	Usage string
}

// Definitions lists every setting.
var Definitions = []Definition{
	{"env", Text, "ship this `ENV`: an environment, interpreter, conda name, project, requirements or lock file, environment.yml, pex or archive"},
	{"pip", Words, "install these pip `ARGUMENTS` on top of the environment, for this job alone"},
	{"python", Text, "build on this `PYTHON`, a path or a version"},
	{"data", List, "unpack this directory or archive beside the job, as `PATH[#ALIAS]`"},
	{"setenv", Pairs, "set `KEY=VALUE` for the driver and the executors; KEY alone passes on that variable"},
	{"include", List, "send the files that match this `GLOB`, although they would stay behind"},
	{"exclude", List, "leave out the files that match this `GLOB`"},
	{"image", Text, "run this stored `IMAGE` again, script included: a digest or a YARN application id"},
	{"store", Text, "keep archives under this `URI`"},
	{"cache-dir", Text, "keep the local cache in this `DIR`"},
	{"spark-submit", Text, "run this `PROGRAM` as the real spark-submit"},
	{"share", Switch, "make the environment readable to all, so that a node keeps one copy for all users"},
	{"spark-jars", Switch, "keep Spark's own jars in the store, where the job and the site name none; on unless set to false"},
	{"node-glibc", Text, "refuse an environment that cannot run on nodes with this `VERSION` of glibc"},
	{"uv", Text, "build with this uv `PROGRAM`"},
	{"poetry", Text, "build with this Poetry `PROGRAM`"},
	{"pdm", Text, "build with this PDM `PROGRAM`"},
	{"pipenv", Text, "build with this Pipenv `PROGRAM`"},
	{"pixi", Text, "build with this pixi `PROGRAM`"},
	{"conda-lock", Text, "build with this conda-lock `PROGRAM`"},
	{"conda", Text, "build with this micromamba, mamba or conda `PROGRAM`"},
	{"workers", Text, "hash and compress on at most `N` threads"},
	{"refresh", Switch, "resolve and build again, and check the stored layers"},
	{"skip-check", Switch, "submit without checking the script and its imports"},
	{"dry-run", Switch, "say what would be done, and change nothing"},
	{"disable", Switch, "run Spark at once, with nothing added"},
	{"log-level", Text, "log at this `LEVEL` and above: debug, info, warn or error"},
	{"log-format", Text, "log in this `FORMAT`: console or json"},
}

// Flag is the setting's spelling on a submit line.
func (d Definition) Flag() string { return confgen.ShipPrefix + d.Name }

// Variable is the setting's spelling in the environment.
func (d Definition) Variable() string {
	return "SPARKSHIP_" + strings.ToUpper(strings.ReplaceAll(d.Name, "-", "_"))
}

// Find returns the definition of a setting.
func Find(name string) (Definition, bool) {
	for _, d := range Definitions {
		if d.Name == name {
			return d, true
		}
	}
	return Definition{}, false
}

// Arity tells the command-line parser about our options.
func Arity(name string) confgen.Arity {
	switch d, ok := Find(name); {
	case !ok:
		return confgen.Unknown
	case d.Kind == Switch:
		return confgen.Switch
	}
	return confgen.Valued
}
