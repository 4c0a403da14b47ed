// Package hadoopconf reads Hadoop's settings as Spark's JVM does.
package hadoopconf

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"sparkship/hdfsupload/host"
	"sparkship/internal/environ"
)

// maxSubstitutions is where Hadoop, too, gives up on variables that refer to each other.
const maxSubstitutions = 20

// Sources is all that decides which settings Spark sees.
type Sources struct {
	Environ   environ.Vars
	SparkHome string
	// User is the operating system's name for the user: Java's user.name.
	User string
	// Overrides are the spark.hadoop.* properties, which beat even final ones.
	Overrides map[string]string
}

// Conf is a set of Hadoop's settings.
type Conf struct {
	// Files are the *-site.xml files that were read.
	Files []string

	sources Sources
	values  map[string]string
	final   map[string]bool
}

// Load reads the first of each site file on Spark's class path. Finding none is no error.
func Load(sources Sources) (*Conf, error) {
	c := &Conf{sources: sources, values: map[string]string{}, final: map[string]bool{}}
	for _, name := range []string{"core-site.xml", "hdfs-site.xml", "yarn-site.xml"} {
		if file := c.resource(name); file != "" {
			if err := c.readFile(file, 0); err != nil {
				return nil, err
			}
			c.Files = append(c.Files, file)
		}
	}
	for name, value := range sources.Overrides {
		c.values[currentName(name)] = value
	}
	return c, nil
}

// resource returns the file that Spark's class loader would find under name, or "".
func (c *Conf) resource(name string) string {
	env := c.sources.Environ
	sparkConf := env.Get("SPARK_CONF_DIR")
	if sparkConf == "" && c.sources.SparkHome != "" {
		sparkConf = filepath.Join(c.sources.SparkHome, "conf")
	}
	for _, list := range []string{sparkConf, env.Get("HADOOP_CONF_DIR"), env.Get("YARN_CONF_DIR"), env.Get("SPARK_DIST_CLASSPATH")} {
		for _, dir := range filepath.SplitList(list) {
			if file := filepath.Join(dir, name); dir != "" && isFile(file) {
				return file
			}
		}
	}
	return ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func currentName(name string) string {
	if name == "fs.default.name" {
		return "fs.defaultFS"
	}
	return name
}

// Get returns a setting, trimmed and with its variables replaced, or "".
func (c *Conf) Get(name string) string {
	return strings.TrimSpace(c.expand(c.values[name]))
}

// Bool reports whether a setting is true.
func (c *Conf) Bool(name string) bool {
	return strings.EqualFold(c.Get(name), "true")
}

// List returns the items of a comma-separated setting.
func (c *Conf) List(name string) []string {
	var items []string
	for item := range strings.SplitSeq(c.Get(name), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Secure reports whether the cluster wants Kerberos.
func (c *Conf) Secure() bool {
	return !strings.EqualFold(cmp.Or(c.Get("hadoop.security.authentication"), "simple"), "simple")
}

// expand replaces ${name}, innermost first, and like Hadoop stops at the first that has no value.
func (c *Conf) expand(text string) string {
	for range maxSubstitutions {
		start, end := innermostVariable(text)
		if start < 0 {
			break
		}
		value, ok := c.variable(text[start+2 : end])
		if !ok {
			break
		}
		text = text[:start] + value + text[end+1:]
	}
	return text
}

// innermostVariable returns the offsets of the first variable's "$" and "}", or -1.
func innermostVariable(text string) (start, end int) {
	start = -1
	for i := range len(text) {
		switch {
		case strings.HasPrefix(text[i:], "${"):
			start = i
		case text[i] == '}' && start >= 0 && i > start+2:
			return start, i
		case text[i] == '}' || text[i] == ' ' || text[i] == '$':
			start = -1
		}
	}
	return -1, -1
}

func (c *Conf) variable(name string) (string, bool) {
	env := c.sources.Environ
	if key, ok := strings.CutPrefix(name, "env."); ok {
		key, fallback, hasFallback := strings.Cut(key, "-")
		key, alsoIfEmpty := strings.CutSuffix(key, ":")
		value, set := env.Lookup(key)
		if hasFallback && (!set || alsoIfEmpty && value == "") {
			return fallback, true
		}
		return value, set
	}
	if value, ok := host.JavaProperty(env, name); ok {
		return value, true
	}
	if name == "user.name" {
		return c.sources.User, true
	}
	value, ok := c.values[currentName(name)]
	return value, ok
}
