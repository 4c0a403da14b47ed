package confgen

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Arity says whether an option exists and takes a value.
type Arity int

// The arities.
const (
	Unknown Arity = iota
	Switch
	Valued
)

// A Grammar tells Parse about the options that not every Spark has. Either function may be nil.
type Grammar struct {
	// Ship knows our own options, by their names without the prefix.
	Ship func(name string) Arity
	// Bare makes our options count without their prefix too.
	Bare bool
	// Extra is asked about any other option, which may be a vendor's or a newer Spark's.
	Extra func(name string) Arity
}

func (g Grammar) sparkArity(name string) Arity {
	switch name {
	case "--archives", "--class", "--conf", "--deploy-mode", "--driver-class-path", "--driver-cores",
		"--driver-java-options", "--driver-library-path", "--driver-memory", "--exclude-packages",
		"--executor-cores", "--executor-memory", "--files", "--jars", "--keytab", "--kill", "--master",
		"--name", "--num-executors", "--packages", "--principal", "--properties-file", "--proxy-user",
		"--py-files", "--queue", "--remote", "--repositories", "--status", "--total-executor-cores":
		return Valued
	case "--help", "--verbose", "--version", "--supervise", "--usage-error":
		return Switch
	}
	if g.Extra == nil || name == "--" || strings.Contains(name, "=") {
		return Unknown
	}
	return g.Extra(name)
}

func (g Grammar) shipOption(word string) (option Option, ok bool) {
	option.Name, option.Value, option.HasValue = strings.Cut(word, "=")
	if option.Name, ok = strings.CutPrefix(option.Name, ShipPrefix); ok || !g.Bare {
		return option, ok
	}
	option.Name, ok = strings.CutPrefix(option.Name, "--")
	return option, ok && g.Ship(option.Name) != Unknown
}

// shipTakes reports whether next is the value of one of our options. For a misspelt option it guesses.
// The guess matters only when sparkship is disabled: the slip is then no error, and Spark must still get the job.
func (g Grammar) shipTakes(name, next string) bool {
	if g.Ship != nil && g.Ship(name) != Unknown {
		return g.Ship(name) == Valued
	}
	return !strings.HasPrefix(next, "-") && !namesPython(next) && !strings.HasSuffix(next, ".jar")
}

var longNames = map[string]string{"-c": "--conf", "-h": "--help", "-v": "--verbose"}

func longName(name string) string { return cmp.Or(longNames[name], name) }

// ArityInSpark4 knows the options that Spark 4 added, one of which its help leaves out.
func ArityInSpark4(name string) Arity {
	switch name {
	case "--load-spark-defaults":
		return Switch
	case "--driver-default-class-path":
		return Valued
	}
	return Unknown
}

// ArityInHelp finds an option in the output of `spark-submit --help`, where a placeholder
// follows the option after one space, and a description after several.
func ArityInHelp(help, name string) Arity {
	entry := regexp.MustCompile(`(?m)^\s*(-[\w-]+(?:, -[\w-]+)*),?([ =][A-Z<\[][^a-z\s]|[ =][<\[]| [A-Z]\s)?`)
	for _, match := range entry.FindAllStringSubmatch(help, -1) {
		if slices.Contains(strings.Split(match[1], ", "), name) {
			if match[2] != "" {
				return Valued
			}
			return Switch
		}
	}
	return Unknown
}

// MayConcernUs is false for words that hold neither a Python job nor an option of ours, however
// their unknown options are read.
func MayConcernUs(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return namesPython(word) || strings.HasPrefix(word, ShipPrefix)
	})
}
