package pipspec

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/hint"
	"sparkship/internal/lazy"
	"sparkship/internal/redact"
)

// Config holds pip's settings by their options' long names. A list is separated by spaces.
type Config map[string]string

// The settings that list requirements files.
var fileLists = []string{"constraint", "requirement", "build-constraint"}

var commentOrQuote = lazy.Regexp(`^["']|\s[#;]`)

// LoadConfig reads the settings that `pip install` would have in dir, for the environment at prefix, which may be "".
// It leaves out those that would install elsewhere.
func LoadConfig(environ environ.Vars, dir, prefix string) (Config, error) {
	global, install := Config{}, Config{}
	origins := map[string]string{} // by value
	for _, path := range configFiles(environ, dir, prefix) {
		text, _ := inputs.ReadText(path) // pip too passes over a file that it cannot open
		sections, badLine := readINI(text)
		if badLine > 0 {
			return nil, hint.Errorf("write `name = value`, under a line such as `[global]`", "line %d of `%s` is not a setting of pip's", badLine, path)
		}
		for name, into := range map[string]Config{"global": global, "install": install} {
			if section, ok := sections[name]; ok {
				maps.Copy(into, sections["DEFAULT"])
				maps.Copy(into, section)
			}
		}
		for _, section := range sections {
			for _, value := range section {
				origins[value] = path
			}
		}
	}
	config := Config{}
	for _, section := range []Config{global, install} {
		for name, value := range section {
			config.set(name, value)
		}
	}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if name, ok := strings.CutPrefix(name, "PIP_"); ok {
			config.set(name, value)
		}
	}
	delete(config, "config-file")
	for _, name := range []string{"index-url", "no-index"} {
		// pip fails on these, where uv might go on with another index.
		if file := origins[config[name]]; file != "" && commentOrQuote().MatchString(config[name]) {
			return nil, hint.Errorf("remove the quotes, and give a comment a line of its own",
				"`%s` in `%s` has quotes or a comment, which pip takes for part of the value", name, file)
		}
	}
	absolute := func(path string) string {
		path, _ = (&Reader{Environ: environ}).locate(path, disk.Exists, dir)
		return path
	}
	if links, ok := config["find-links"]; ok {
		config["find-links"] = absoluteLinks(links, absolute)
	}
	// Installers run in another directory than the user's.
	for name, value := range config {
		if slices.Contains(fileLists, name) {
			files := strings.Fields(value)
			for i, file := range files {
				if path, local := LocalPath(file); local && !filepath.IsAbs(path) {
					files[i] = FileURL(absolute(path))
				}
			}
			config[name] = strings.Join(files, " ")
		} else if info, _ := exactOption(name); info.value == pathValue && name != "cache-dir" {
			config[name] = absolute(value)
		}
	}
	return config, nil
}

func configFiles(environ environ.Vars, dir, prefix string) []string {
	named := environ.Get("PIP_CONFIG_FILE")
	if named == os.DevNull {
		return nil
	}
	if named != "" {
		named = disk.Absolute(dir, named)
	}
	var files []string
	for _, dir := range filepath.SplitList(cmp.Or(environ.Get("XDG_CONFIG_DIRS"), "/etc/xdg")) {
		files = append(files, filepath.Join(dir, "pip", "pip.conf"))
	}
	files = append(files, "/etc/pip.conf")
	if home := environ.Get("HOME"); !disk.Exists(named) {
		files = append(files, filepath.Join(home, ".pip", "pip.conf"),
			filepath.Join(cmp.Or(environ.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "pip", "pip.conf"))
	}
	if prefix != "" {
		files = append(files, filepath.Join(prefix, "pip.conf"))
	}
	return slices.DeleteFunc(append(files, named), func(path string) bool { return !filepath.IsAbs(path) })
}

// readINI reads the dialect of Python's configparser, in which an indented line continues a value.
// gopkg.in/ini.v1 does not: it fails on a blank line in a list, takes a comment in one for an item, and joins indented keys.
func readINI(text string) (sections map[string]Config, badLine int) {
	sections = map[string]Config{}
	var section Config
	name, nameIndent := "", 0
	for i, line := range strings.Split(text, "\n") {
		trimmed := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		switch at, end := strings.IndexAny(trimmed, "=:"), strings.LastIndex(trimmed, "]"); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case name != "" && indent > nameIndent:
			section[name] = strings.TrimSpace(section[name] + " " + trimmed)
		case trimmed[0] == '[' && end > 1:
			section, name = Config{}, ""
			maps.Copy(section, sections[trimmed[1:end]])
			sections[trimmed[1:end]] = section
		case at > 0 && section != nil:
			name, nameIndent = settingName(trimmed[:at]), indent
			section[name] = strings.TrimSpace(trimmed[at+1:])
		default:
			return nil, i + 1
		}
	}
	return sections, 0
}

func settingName(name string) string {
	info, _ := exactOption(strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-"), "--"))
	return info.name
}

func (c Config) set(name, value string) {
	if name = settingName(name); value != "" && (Option{Name: name}).Role() != Elsewhere {
		c[name] = value
	}
}

// absoluteLinks also drops local places that are missing, which pip passes over and uv fails on.
func absoluteLinks(links string, absolute func(string) string) string {
	var kept []string
	for link := range strings.FieldsSeq(links) {
		if path, local := LocalPath(link); local {
			if path = absolute(path); !disk.Exists(path) {
				continue
			}
			link = FileURL(path)
		}
		kept = append(kept, link)
	}
	return strings.Join(kept, " ")
}

// With returns the settings as the Index and Transport options among options change them.
// pip reads its arguments before any file, and an index that a file names replaces all that came before it.
func (c Config) With(options []Option) Config {
	changed := maps.Clone(c)
	for _, option := range InOrder(options) {
		switch role := option.Role(); {
		case role != Index && role != Transport:
		case option.Name == "no-index":
			changed[option.Name] = "true"
		case option.Name == "extra-index-url" || option.Name == "find-links" || option.Name == "trusted-host":
			changed[option.Name] = strings.TrimSpace(changed[option.Name] + " " + option.Value)
		case option.Name == "index-url" && option.From != Argument:
			delete(changed, "extra-index-url")
			fallthrough
		default:
			changed[option.Name] = option.Value
		}
	}
	return changed
}

// On reports whether a switch is set.
func (c Config) On(name string) bool { return IsTrue(c[name]) }

// IsTrue reads a switch as pip and uv do.
func IsTrue(value string) bool {
	return slices.Contains([]string{"1", "y", "yes", "t", "true", "on"}, strings.ToLower(value))
}

// Key lists the settings that can change what gets installed.
func (c Config) Key() (key []string) {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if role := (Option{Name: name}).Role(); (role == Resolving || role == Index) && !redact.IsSecretName(name) {
			key = append(key, name+"="+c[name])
		}
	}
	return key
}

// Resolving lists the settings, other than the index, that change what gets installed.
func (c Config) Resolving() (settings []string) {
	for name, value := range c {
		if info, known := exactOption(name); known && info.role == Resolving {
			settings = append(settings, name+"="+value)
		}
	}
	slices.Sort(settings)
	return settings
}

// Files lists the requirements files that the settings name.
func (c Config) Files() (files []string) {
	for _, name := range fileLists {
		files = append(files, strings.Fields(c[name])...)
	}
	return files
}

// ForPip hands the settings to pip as variables, which, unlike arguments, other users cannot see.
func (c Config) ForPip(environ environ.Vars) environ.Vars {
	environ = environ.Without("PIP_*").With("PIP_CONFIG_FILE", os.DevNull)
	for name, value := range c {
		environ = environ.With("PIP_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")), value)
	}
	return environ
}
