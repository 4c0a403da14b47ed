package pipspec

import (
	"cmp"
	"slices"
	"strings"

	"sparkship/envpack/fault"
	"sparkship/internal/hint"
)

// Role says what an option bears on.
type Role int

const (
	// Resolving options change what is installed. An option that we do not know is one.
	Resolving Role = iota
	// Index options say where packages are found.
	Index
	// Transport options say how they are fetched.
	Transport
	// Cosmetic options leave the result as it is.
	Cosmetic
	// Elsewhere options would install nothing, or not into the environment.
	Elsewhere
)

type valueKind int

const (
	noValue valueKind = iota
	textValue
	pathValue
)

type optionInfo struct {
	name  string
	short byte
	value valueKind
	role  Role
}

var knownOptions = []optionInfo{
	{"requirement", 'r', textValue, Resolving}, {"constraint", 'c', textValue, Resolving}, {"editable", 'e', textValue, Resolving},
	{"build-constraint", 0, pathValue, Resolving}, {"requirements-from-script", 0, pathValue, Resolving},
	{"group", 0, textValue, Resolving}, {"config-settings", 'C', textValue, Resolving}, {"hash", 0, textValue, Resolving},
	{"no-deps", 0, noValue, Resolving}, {"only-deps", 0, noValue, Resolving}, {"pre", 0, noValue, Resolving},
	{"upgrade", 'U', noValue, Resolving}, {"upgrade-strategy", 0, textValue, Resolving},
	{"force-reinstall", 0, noValue, Resolving}, {"ignore-installed", 'I', noValue, Resolving},
	{"ignore-requires-python", 0, noValue, Resolving}, {"no-build-isolation", 0, noValue, Resolving},
	{"require-hashes", 0, noValue, Resolving}, {"prefer-binary", 0, noValue, Resolving},
	{"no-binary", 0, textValue, Resolving}, {"only-binary", 0, textValue, Resolving},
	{"all-releases", 0, textValue, Resolving}, {"only-final", 0, textValue, Resolving},
	{"uploaded-prior-to", 0, textValue, Resolving}, {"refresh-package", 0, textValue, Resolving},
	{"global-option", 0, textValue, Resolving}, {"install-option", 0, textValue, Resolving},
	{"use-feature", 0, textValue, Resolving}, {"use-deprecated", 0, textValue, Resolving},
	{"isolated", 0, noValue, Resolving}, {"report", 0, pathValue, Resolving},

	{"index-url", 'i', textValue, Index}, {"extra-index-url", 0, textValue, Index},
	{"find-links", 'f', textValue, Index}, {"no-index", 0, noValue, Index},

	{"proxy", 0, textValue, Transport}, {"cert", 0, pathValue, Transport}, {"client-cert", 0, pathValue, Transport},
	{"trusted-host", 0, textValue, Transport}, {"timeout", 0, textValue, Transport}, {"retries", 0, textValue, Transport},
	{"keyring-provider", 0, textValue, Transport}, {"resume-retries", 0, textValue, Transport},

	{"quiet", 'q', noValue, Cosmetic}, {"verbose", 'v', noValue, Cosmetic}, {"log", 0, pathValue, Cosmetic},
	{"cache-dir", 0, pathValue, Cosmetic}, {"no-cache-dir", 0, noValue, Cosmetic}, {"src", 0, pathValue, Cosmetic},
	{"compile", 0, noValue, Cosmetic}, {"no-compile", 0, noValue, Cosmetic}, {"no-color", 0, noValue, Cosmetic},
	{"progress-bar", 0, textValue, Cosmetic}, {"root-user-action", 0, textValue, Cosmetic},
	{"exists-action", 0, textValue, Cosmetic}, {"no-input", 0, noValue, Cosmetic}, {"no-user", 0, noValue, Cosmetic},
	{"disable-pip-version-check", 0, noValue, Cosmetic}, {"no-warn-script-location", 0, noValue, Cosmetic},
	{"no-warn-conflicts", 0, noValue, Cosmetic}, {"break-system-packages", 0, noValue, Cosmetic},
	{"no-python-version-warning", 0, noValue, Cosmetic}, {"no-clean", 0, noValue, Cosmetic},
	{"require-virtualenv", 0, noValue, Cosmetic}, {"use-pep517", 0, noValue, Cosmetic},

	{"user", 0, noValue, Elsewhere}, {"target", 't', textValue, Elsewhere}, {"prefix", 0, textValue, Elsewhere},
	{"root", 0, textValue, Elsewhere}, {"python", 0, textValue, Elsewhere}, {"system", 0, noValue, Elsewhere},
	{"platform", 0, textValue, Elsewhere}, {"python-version", 0, textValue, Elsewhere},
	{"implementation", 0, textValue, Elsewhere}, {"abi", 0, textValue, Elsewhere},
	{"dry-run", 0, noValue, Elsewhere}, {"help", 'h', noValue, Elsewhere}, {"version", 'V', noValue, Elsewhere},
}

var otherSpellings = map[string]string{
	"default-timeout": "timeout", "pypi-url": "index-url", "no-dependencies": "no-deps", "log-file": "log",
	"requirements": "requirement", "constraints": "constraint",
}

// Option is one of pip's options, under its full long name.
type Option struct {
	Name, Value string
	HasValue    bool
	From        Stage
}

// A Stage says when pip comes to an option.
type Stage int

// The stages, in their order.
const (
	Argument Stage = iota
	// ConstraintsFile is a file that a `-c` argument leads to. File is any other.
	ConstraintsFile
	File
)

// InOrder returns options in the order in which pip applies them.
func InOrder(options []Option) []Option {
	return slices.SortedStableFunc(slices.Values(options), func(a, b Option) int { return int(a.From - b.From) })
}

// AddsRequirements reports whether the option brings packages to install, or rules for those.
func (o Option) AddsRequirements() bool {
	return slices.Contains([]string{"requirement", "constraint", "group", "requirements-from-script", "only-deps", "require-hashes", "no-deps"}, o.Name)
}

func (o Option) String() string {
	if o.HasValue {
		return "--" + o.Name + "=" + o.Value
	}
	return "--" + o.Name
}

// Role says what the option bears on.
func (o Option) Role() Role {
	info, _ := exactOption(o.Name)
	return info.role
}

func exactOption(name string) (optionInfo, bool) {
	name = cmp.Or(otherSpellings[name], name)
	if i := slices.IndexFunc(knownOptions, func(info optionInfo) bool { return info.name == name }); i >= 0 {
		return knownOptions[i], true
	}
	return optionInfo{name: name}, false
}

// longOption accepts an abbreviation, as pip does.
func longOption(name string) optionInfo {
	info, known := exactOption(name)
	matches := slices.DeleteFunc(slices.Clone(knownOptions), func(o optionInfo) bool { return !strings.HasPrefix(o.name, name) })
	if !known && len(matches) == 1 {
		return matches[0]
	}
	return info
}

// splitOptions separates options from other words, as Python's optparse does.
func splitOptions(words []string, from origin) (options []Option, others []string, err error) {
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		var option Option
		var info optionInfo
		switch {
		case word == "--":
			return options, append(others, words...), nil
		case strings.HasPrefix(word, "--"):
			option.Name, option.Value, option.HasValue = strings.Cut(word[2:], "=")
			info = longOption(option.Name)
		case strings.HasPrefix(word, "-") && word != "-":
			i := slices.IndexFunc(knownOptions, func(info optionInfo) bool { return info.short == word[1] })
			if i < 0 {
				return nil, nil, hint.Errorf("see `pip install --help`", "%s: pip has no option `%s`", from, word[:2])
			}
			if info = knownOptions[i]; info.value != noValue {
				option.Value, option.HasValue = word[2:], len(word) > 2
			} else if len(word) > 2 {
				words = append([]string{"-" + word[2:]}, words...)
			}
		default:
			others = append(others, word)
			continue
		}
		option.Name = info.name
		if info.role == Elsewhere {
			return nil, nil, fault.New(fault.InstallsElsewhere, "%s: `--%s` would keep pip from installing into the job's environment", from, info.name)
		}
		if info.value != noValue && !option.HasValue {
			if len(words) == 0 {
				return nil, nil, hint.Errorf("see `pip install --help`", "%s: `--%s` needs a value", from, info.name)
			}
			option.Value, option.HasValue, words = words[0], true, words[1:]
		}
		options = append(options, option)
	}
	return options, others, nil
}
