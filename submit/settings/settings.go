package settings

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/rs/zerolog"

	"sparkship/confgen"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/redact"
)

// Settings are the checked values of a Python job's settings. Those that apply to every job,
// `disable`, `dry-run`, `spark-submit` and the log's, are read from Given before these are.
type Settings struct {
	Env, Image                 confgen.Value
	Pip, Exclude               []string
	Python                     string
	Programs                   map[string]string
	Data                       []Data
	Setenv                     map[string]string
	Store, CacheDir, NodeGlibc string
	Share, Refresh, SkipCheck  bool
	Workers                    int
	NoSparkJars                bool

	Include []string
	// PipDir is where a relative path in Pip starts, or "" for the working directory.
	PipDir string
}

const variableName = `[A-Za-z_]\w*`

// Data is a directory or an archive, and the name that it has beside the job.
type Data struct{ Path, Alias string }

// Read checks and converts the settings.
func (g Given) Read() (Settings, error) {
	s := Settings{Setenv: map[string]string{}}
	for _, d := range Definitions {
		for _, value := range g.Values(d) {
			if value.Text == "" { // An empty value cancels a weaker spelling's.
				continue
			}
			if err := checkProperty(d, value); err != nil {
				return s, invalid(d.Name, value, err)
			}
			if d.Kind == Pairs && matches(variableName, value.Text) {
				content, isSet := g.Vars.Lookup(value.Text)
				if !isSet && value.Source == confgen.SiteFile { // The site speaks for jobs that have no such variable too.
					continue
				} else if !isSet {
					return s, hint.Errorf("export it, or write `"+value.Text+"=VALUE`", "cannot pass on %s, from %s: it is not set", value.Text, value.Origin)
				}
				value.Text += "=" + content
			}
			if err := s.set(d.Name, g.expandHome(value)); err != nil {
				return s, invalid(d.Name, value, err)
			}
		}
	}
	return s, nil
}

func (s *Settings) set(name string, value confgen.Value) (err error) {
	switch text := value.Text; name {
	case "env":
		s.Env = value
	case "image":
		s.Image = value
	case "pip":
		words, err := shellquote.Split(text)
		if err != nil {
			return errors.New("close the quote, or escape it with a backslash")
		}
		s.Pip, s.PipDir = append(s.Pip, words...), value.Dir
	case "python":
		if s.Python = text; strings.Contains(text, "/") {
			s.Python = value.Path()
		}
	case "data":
		return s.addData(value)
	case "setenv":
		key, content, ok := strings.Cut(text, "=")
		if !ok || !matches(variableName, key) {
			return errors.New("write KEY=VALUE, or KEY alone to pass on a variable, with letters, digits and `_` in the key")
		}
		s.Setenv[key] = content
	case "exclude":
		s.Exclude = append(s.Exclude, glob(value))
	case "include":
		s.Include = append(s.Include, glob(value))
	case "store":
		s.Store = text
	case "cache-dir":
		s.CacheDir = text
	case "node-glibc":
		if s.NodeGlibc = text; !matches(`\d+\.\d+`, text) {
			return errors.New("give the version that `ldd --version` prints on a node, such as 2.28")
		}
	case "uv", "poetry", "pdm", "pipenv", "pixi", "conda-lock", "conda":
		if s.Programs == nil {
			s.Programs = map[string]string{}
		}
		s.Programs[name] = text
	case "workers":
		if s.Workers, err = strconv.Atoi(text); err != nil || s.Workers < 1 {
			return errors.New("give a whole number, 1 or more")
		}
	case "share":
		s.Share, err = parseSwitch(text)
	case "spark-jars":
		on, err := parseSwitch(text)
		s.NoSparkJars = !on
		return err
	case "skip-check":
		s.SkipCheck, err = parseSwitch(text)
	case "refresh":
		s.Refresh, err = parseSwitch(text)
	}
	return err
}

// glob ties a project's pattern that starts with `./` or `../` to the project's directory.
func glob(value confgen.Value) string {
	if value.Dir == "" || !strings.HasPrefix(value.Text, "./") && !strings.HasPrefix(value.Text, "../") {
		return value.Text
	}
	return filepath.Join(regexp.MustCompile(`[][*?{}\\]`).ReplaceAllString(disk.Resolved(value.Dir), `\$0`), value.Text)
}

func (s *Settings) addData(value confgen.Value) error {
	text := value.Text
	data := Data{Path: text}
	if at := strings.LastIndex(text, "#"); at >= 0 {
		data = Data{text[:at], text[at+1:]}
	}
	value.Text = data.Path
	path, err := filepath.Abs(value.Path())
	if err != nil || data.Path == "" || strings.Contains(data.Path, "://") {
		return errors.New("give a path on this host; pass an archive that is already on the cluster with `--archives`")
	}
	data = Data{path, cmp.Or(data.Alias, filepath.Base(path))}
	if !matches(`\w[\w.-]*`, data.Alias) {
		return errors.New("write PATH#ALIAS, with letters, digits, `.`, `_` and `-` in the alias")
	}
	if !slices.Contains(s.Data, data) {
		s.Data = append(s.Data, data)
	}
	return nil
}

// expandHome reads `~/`, which no shell has expanded after an `=` or in a properties file.
func (g Given) expandHome(value confgen.Value) confgen.Value {
	if home := g.Vars.Get("HOME"); home != "" && strings.HasPrefix(value.Text, "~/") {
		value.Text = home + value.Text[1:]
	}
	return value
}

// CheckPassedOn warns of the credentials that `setenv` passes on by name, as if that kept them out of sight.
func (g Given) CheckPassedOn() error {
	d, _ := Find("setenv")
	var names []string
	for _, value := range g.Values(d) {
		if content, isSet := g.Vars.Lookup(value.Text); isSet && redact.IsSecretVariable(value.Text, content) {
			names = append(names, value.Text)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return hint.Errorf("send a secret in a file, with `--files`",
		"the value of %s goes on Spark's command line, where other users can see it", strings.Join(names, " and of "))
}

// On reads a switch.
func (g Given) On(name string) (bool, error) {
	value := g.Value(name)
	on, err := parseSwitch(value.Text)
	if err != nil {
		return false, invalid(name, value, err)
	}
	return on, nil
}

// SparkSubmit reads the setting that names the real program.
func (g Given) SparkSubmit() string { return g.expandHome(g.Value("spark-submit")).Text }

// CacheDir reads the setting that names the local cache.
func (g Given) CacheDir() string { return g.expandHome(g.Value("cache-dir")).Text }

// Logging reads the log's level, and whether its format is JSON.
func (g Given) Logging() (zerolog.Level, bool, error) {
	levelValue, formatValue := g.Value("log-level"), g.Value("log-format")
	name := strings.Replace(strings.ToLower(cmp.Or(levelValue.Text, "info")), "warning", "warn", 1)
	level, err := zerolog.ParseLevel(name)
	if err != nil || level > zerolog.ErrorLevel {
		return 0, false, invalid("log-level", levelValue, errors.New("use `debug`, `info`, `warn` or `error`"))
	}
	format := strings.ToLower(cmp.Or(formatValue.Text, "console"))
	if format != "console" && format != "json" {
		return 0, false, invalid("log-format", formatValue, errors.New("use `console` or `json`"))
	}
	return level, format == "json", nil
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "1", "true", "yes", "on":
		return true, nil
	case "", "0", "false", "no", "off":
		return false, nil
	}
	return false, errors.New("use `true` or `false`")
}

func matches(pattern, text string) bool {
	return regexp.MustCompile(`\A` + pattern + `\z`).MatchString(text)
}

func invalid(name string, value confgen.Value, fix error) error {
	return hint.Errorf(fix.Error(), "bad value for `%s` from %s: `%s`", name, value.Origin, redact.Quotation(value.Text))
}
