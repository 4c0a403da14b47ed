package steering

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/host"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/redact"
)

// The settings of the tools that manage a project. Each key is as Settings.Key, for the project in dir.

// PoetryKey is Poetry's key.
func PoetryKey(h host.Host, dir string) []string {
	key := variables(h.Environ, "POETRY_")
	own := cmp.Or(h.Environ.Get("POETRY_CONFIG_DIR"), filepath.Join(configHome(h.Environ), "pypoetry"))
	for _, path := range []string{filepath.Join(own, "config.toml"), filepath.Join(dir, "poetry.toml")} {
		table, _ := pyproject.ReadTable(path) // Poetry reports a file that is wrong
		key = append(key, tableKey(table, "installer")...)
	}
	return key
}

// PDMFiles lists the files of settings that PDM reads.
func PDMFiles(h host.Host, dir string) []string {
	site, _, _ := strings.Cut(cmp.Or(h.Environ.Get("XDG_CONFIG_DIRS"), "/etc/xdg"), ":")
	own := cmp.Or(h.Environ.Get("PDM_CONFIG_FILE"), filepath.Join(configHome(h.Environ), "pdm", "config.toml"))
	return []string{filepath.Join(site, "pdm", "config.toml"), disk.Absolute(dir, own), filepath.Join(dir, "pdm.toml")}
}

// PDMKey is PDM's key.
func PDMKey(h host.Host, dir string) []string {
	return append(variables(h.Environ.Without(Misleading...), "PDM_"), filesKey(PDMFiles(h, dir))...)
}

// PixiFiles lists the files of settings that pixi reads.
func PixiFiles(h host.Host, dir string) []string {
	home := cmp.Or(h.Environ.Get("PIXI_HOME"), filepath.Join(h.Environ.Get("HOME"), ".pixi"))
	return []string{
		"/etc/pixi/config.toml", filepath.Join(configHome(h.Environ), "pixi", "config.toml"), filepath.Join(home, "config.toml"),
		h.Environ.Get("PIXI_CONFIG_FILE"), filepath.Join(dir, ".pixi", "config.toml"),
	}
}

// PixiKey is pixi's key.
func PixiKey(h host.Host, dir string) []string {
	vars := h.Environ.Without(Misleading...)
	return slices.Concat(variables(vars, "PIXI_"), variables(vars, "CONDA_OVERRIDE_"), filesKey(PixiFiles(h, dir)))
}

// filesKey is for TOML files in which every name, at any depth, is a setting's or an index's.
func filesKey(paths []string) (key []string) {
	var visit func(prefix string, table map[string]any)
	visit = func(prefix string, table map[string]any) {
		for name, value := range table {
			if inner, isTable := value.(map[string]any); isTable {
				visit(prefix+name+".", inner)
			} else if steers(name) && !strings.Contains(prefix, "proxy") {
				key = append(key, prefix+name+"="+inputs.Spell(value))
			}
		}
	}
	for i, path := range paths {
		table, _ := pyproject.ReadTable(path) // the tool reports a file that is wrong
		visit(strings.Repeat(" ", i), table)
	}
	slices.Sort(key)
	return key
}

// LearnSecrets has the credentials in TOML files of settings hidden.
func LearnSecrets(redactor *redact.Redactor, paths ...string) {
	for _, path := range paths {
		table, _ := pyproject.ReadTable(path)
		redactor.Learn(inputs.Spell(table))
		table.Walk(func(inner pyproject.Table) {
			for name := range inner {
				if redact.IsSecretName(name) {
					redactor.Hide(inner.String(name))
				}
			}
		})
	}
}

// Dotenv returns the text of the `.env` that Pipenv loads.
func Dotenv(h host.Host, dir string) string {
	path := disk.Absolute(dir, cmp.Or(h.Environ.Get("PIPENV_DOTENV_LOCATION"), ".env"))
	if pipspec.IsTrue(h.Environ.Get("PIPENV_DONT_LOAD_ENV")) || !disk.Found(path, dir) {
		return ""
	}
	text, _ := inputs.ReadText(path)
	return text
}

// Assignments reads a `.env` well enough to notice a change. It expands nothing.
func Assignments(dotenv string) (vars environ.Vars) {
	for line := range strings.Lines(dotenv) {
		if name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "="); ok && !strings.HasPrefix(name, "#") {
			vars = append(vars, strings.TrimSpace(name)+"="+strings.Trim(value, ` "'`))
		}
	}
	return vars
}

// PipenvKey is Pipenv's key. The `.env` may set pip's variables too.
func PipenvKey(h host.Host, dotenv environ.Vars) []string {
	return append(variables(slices.Concat(h.Environ, dotenv).Without(Misleading...), "PIPENV_"), variables(dotenv, "PIP_")...)
}
