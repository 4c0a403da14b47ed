package ignore

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/gcfg"

	"sparkship/internal/disk"
	"sparkship/internal/environ"
)

// config is the little that we need of git's settings.
type config struct {
	excludesFile string
	ignoreCase   bool

	repo repository
	home string
}

func readConfig(repo repository, vars environ.Vars) config {
	c := config{repo: repo, home: vars.Get("HOME")}
	xdg := cmp.Or(vars.Get("XDG_CONFIG_HOME"), c.home+"/.config")
	c.excludesFile = xdg + "/git/ignore"
	if !isTrue(vars.Get("GIT_CONFIG_NOSYSTEM")) {
		c.load(cmp.Or(vars.Get("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"), 0)
	}
	if global, ok := vars.Lookup("GIT_CONFIG_GLOBAL"); ok {
		c.load(global, 0)
	} else {
		c.load(xdg+"/git/config", 0)
		c.load(c.home+"/.gitconfig", 0)
	}
	if repo.ownDir != "" {
		c.load(repo.sharedDir+"/config", 0)
		c.load(repo.ownDir+"/config.worktree", 0)
	}
	return c
}

func (c *config) load(file string, depth int) {
	text := strings.TrimPrefix(read(file), "\ufeff")
	if text == "" || depth > 10 {
		return
	}
	// The parser gives up at some lines that git accepts, so each section is read by itself.
	for part := range strings.SplitSeq("[start]\n"+text, "\n[") {
		_ = gcfg.ReadWithCallback(strings.NewReader("["+strings.TrimPrefix(part, "[")), func(section, condition, key, value string, bare bool) error {
			switch name := strings.ToLower(section + "." + key); {
			case name == "core.excludesfile":
				c.excludesFile = c.path(c.repo.top, value)
			case name == "core.ignorecase":
				c.ignoreCase = bare || isTrue(value)
			case name == "include.path", name == "includeif.path" && c.holds(file, condition):
				c.load(c.path(filepath.Dir(file), value), depth+1)
			}
			return nil
		})
	}
}

func (c *config) path(dir, value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return filepath.Join(c.home, rest)
	}
	return disk.Absolute(dir, value)
}

// holds knows the usual condition of an include, which is where the repository lies.
func (c *config) holds(file, condition string) bool {
	glob, ok := strings.CutPrefix(condition, "gitdir:")
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	if strings.HasPrefix(glob, "~/") || strings.HasPrefix(glob, "./") {
		glob = c.path(filepath.Dir(file), glob)
	} else if !filepath.IsAbs(glob) {
		glob = "**/" + glob
	}
	return ok && matchPath(strings.Split(glob, "/"), strings.Split(c.repo.ownDir, "/"))
}

func isTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}
