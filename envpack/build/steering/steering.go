// Package steering reads the settings with which the installers will run, from wherever each of them would. It starts
// no program, since every submit needs them to know its build.
package steering

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/host"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/internal/redact"
)

// Settings are those of pip and uv.
type Settings struct {
	// Dir is where uv looks for a project's settings, or "".
	Dir string
	Pip pipspec.Config
	UV  UV
}

// Load reads the settings for the source at named, which lies in dir; both may be "". pip's are those that it has in the
// environment at prefix, or else in the active one.
func Load(h host.Host, dir, named, prefix string) (Settings, error) {
	prefix = cmp.Or(prefix, h.Environ.Get("VIRTUAL_ENV"), h.Environ.Get("CONDA_PREFIX"))
	pip, pipErr := pipspec.LoadConfig(h.Environ, h.Dir, prefix)
	uv, uvErr := loadUV(h, dir, named)
	return Settings{dir, pip, uv}, cmp.Or(pipErr, uvErr)
}

// Key is all of the settings that can change what is installed.
func (s Settings) Key(h host.Host) []string {
	return slices.Concat(s.Pip.Key(), s.UV.key(), variables(h.Environ.Without(Misleading...), "UV_"))
}

// Misleading names the variables that would turn an installer to another environment, or change what it takes to be
// installed. Installers run without them.
var Misleading = []string{
	"VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYTHONPATH", "PYTHONHOME", "PYTHONOPTIMIZE", "PYTHONPYCACHEPREFIX",
	"PYTHONSTARTUP", "PYTHONINSPECT", "PEX_*", "UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_PROJECT", "UV_PROJECT_ENVIRONMENT",
	"UV_WORKING_DIR*", "UV_FROZEN", "UV_LOCKED", "UV_DEV", "UV_NO_EDITABLE", "UV_NO_INSTALL_*", "UV_COMPILE_BYTECODE",
	"UV_MANAGED_PYTHON", "UV_NO_MANAGED_PYTHON", "FORCE_COLOR", "CLICOLOR_FORCE", "PYENV_DIR",
	"PIPENV_ACTIVE", "PIPENV_PIPFILE", "PIPENV_PYTHON", "PIPENV_DONT_LOAD_ENV", "PIPENV_DOTENV_LOCATION", "PIPENV_*VENV*", "PIPENV_IGNORE_VIRTUALENVS",
	"PIPENV_USE_SYSTEM", "PIPENV_DEFAULT_CATEGORIES", "PIPENV_DEV", "PIPENV_SKIP_LOCK",
	"PDM_PROJECT*", "PDM_RUN_CWD", "PDM_PYTHON*", "PDM_*VENV*", "PDM_IGNORE_SAVED_PYTHON", "PDM_LOCKFILE", "PDM_*_LOCK*", "PDM_NO_SELF", "PDM_NO_EDITABLE",
	"PIXI_PROJECT_*", "PIXI_ENVIRONMENT_*", "PIXI_IN_SHELL", "PIXI_FROZEN", "PIXI_LOCKED", "PIXI_NO_INSTALL",
}

// The words in the names of settings that say how packages are fetched or shown, or where a tool itself lies.
const neutralWords = `proxy cert certs certificates ssl tls insecure keyring username auth basic timeout retries offline cache pkgs
	concurrent parallel workers threads link publish progress color quiet verbose verbosity prompt changeps1 activate
	exe home root prefix shlvl envs virtualenvs tool run internal config yes`

// steers reports whether a setting of any installer's may change what it installs. One that we do not know may.
func steers(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' })
	isBuildSetting := slices.Contains(words, "settings") // config-settings
	return isBuildSetting || !redact.IsSecretName(name) && !slices.ContainsFunc(strings.Fields(neutralWords), func(word string) bool {
		return slices.Contains(words, word)
	})
}

func variables(vars environ.Vars, prefix string) (key []string) {
	for _, item := range vars {
		if name, _, _ := strings.Cut(item, "="); strings.HasPrefix(name, prefix) && steers(name) {
			key = append(key, vars.Only(name)...)
		}
	}
	slices.Sort(key)
	return slices.Compact(key)
}

// tableKey lists the settings of a file that steer. It looks into the named sections; in any other, the names may be
// those of packages.
func tableKey(table map[string]any, sections ...string) (key []string) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if inner, isTable := table[name].(map[string]any); isTable && slices.Contains(sections, name) {
			for _, setting := range tableKey(inner) {
				key = append(key, name+"."+setting)
			}
		} else if steers(name) {
			key = append(key, name+"="+inputs.Spell(table[name]))
		}
	}
	return key
}

func configHome(vars environ.Vars) string {
	return cmp.Or(vars.Get("XDG_CONFIG_HOME"), filepath.Join(vars.Get("HOME"), ".config"))
}

// CondaKey is Key for the settings of conda and mamba, less those in their own installation: see CondaFilesIn.
func CondaKey(h host.Host) []string {
	vars := h.Environ.Without(Misleading...).Without("CONDA_BACKUP_*", "CONDA_STACKED_*", "CONDA_BUILD_*", "CONDA_TOOLCHAIN_*") // activation's
	key := slices.Concat(variables(vars, "CONDA_"), variables(vars, "MAMBA_"))
	config, home := configHome(vars), vars.Get("HOME")
	files := CondaFilesIn("/etc/conda", "/var/lib/conda", config+"/conda", config+"/mamba", home+"/.conda", home+"/.mamba")
	for _, path := range append(files, home+"/.condarc", home+"/.mambarc", vars.Get("CONDARC"), vars.Get("MAMBARC")) {
		var table map[string]any
		text, _ := inputs.ReadText(path)
		_ = yaml.Unmarshal([]byte(text), &table) // conda reports a file that is wrong
		key = append(key, tableKey(table)...)
	}
	return key
}

// CondaFilesIn lists the files of settings that conda and mamba look for in dirs.
func CondaFilesIn(dirs ...string) (files []string) {
	for _, dir := range dirs {
		files = slices.Concat(files, []string{dir + "/.condarc", dir + "/condarc", dir + "/.mambarc"}, disk.Glob(dir, "condarc.d/*"))
	}
	return files
}
