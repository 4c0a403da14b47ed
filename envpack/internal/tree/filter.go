package tree

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sparkship/envpack/internal/fault"
)

// isSecret knows the names under which version control, installers and shells keep credentials.
// own adds those that a library may use for its test data, but a person uses for the real thing.
func isSecret(base string, own bool) bool {
	switch base {
	case ".git", ".hg", ".svn", ".git-credentials", ".gitconfig",
		".env", ".envrc", ".netrc", "_netrc", ".pgpass", ".ssh", ".aws", ".gnupg", ".kube", ".docker", ".npmrc",
		".pypirc", "pip.conf", "pip.ini", ".pip", "uv.toml", "poetry.toml", ".pydistutils.cfg", "distutils.cfg",
		".condarc", "condarc", "condarc.d", ".mambarc", "mambarc", "conda-meta", "direct_url.json":
		return true
	case "auth.toml", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".flaskenv", ".secrets",
		".databrickscfg", ".s3cfg", ".boto", ".my.cnf", ".dockercfg":
		return own
	}
	return strings.HasPrefix(base, ".env.") || own && (strings.HasPrefix(base, ".env-") || strings.HasPrefix(base, ".env_") ||
		strings.HasSuffix(base, ".env") || strings.HasSuffix(base, ".keytab") || base == ".env~")
}

// isLitter knows what editors and tools drop among a project's files.
func isLitter(base string) bool {
	switch base {
	case ".venv", ".tox", ".nox", ".pixi", ".idea", ".vscode", ".ipynb_checkpoints", ".DS_Store",
		".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".coverage":
		return true
	}
	return strings.HasSuffix(base, "~") || strings.HasPrefix(base, ".#") || base[0] == '.' && strings.HasSuffix(base, ".swp")
}

func (t *Tree) leavesOut(m Mount, dir, base string) bool {
	if t.Data {
		return base == ".git" || base == ".env" || strings.HasPrefix(base, ".env.")
	}
	return isSecret(base, m.Own) || base == "__pycache__" || m.Own && isLitter(base) || m.Skip != nil && m.Skip(dir, base)
}

// Patterns are the user's globs. A relative one matches the end of a name in the archive, an absolute one a path on this host.
type Patterns []string

// ParsePatterns checks globs and brings them into one form.
func ParsePatterns(globs []string) (Patterns, error) {
	var patterns Patterns
	for _, glob := range globs {
		if !doublestar.ValidatePattern(glob) {
			return nil, fault.New("close its brackets, or put a backslash before a literal `[` or `{`", "`--ship-exclude` is not a valid glob: `%s`", glob)
		}
		if glob != "" {
			patterns = append(patterns, path.Clean(glob))
		}
	}
	return patterns, nil
}

// Match reports whether a pattern covers the entry name, which comes from source.
func (p Patterns) Match(name, source string) bool {
	for _, pattern := range p {
		subject := name
		switch {
		case path.IsAbs(pattern):
			subject = source
		case strings.Contains(pattern, "/"):
			pattern = "**/" + pattern
		default:
			subject = name[strings.LastIndexByte(name, '/')+1:]
		}
		if doublestar.MatchUnvalidated(pattern, subject) {
			return true
		}
	}
	return false
}
