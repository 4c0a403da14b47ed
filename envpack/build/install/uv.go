package install

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/tool"
	"sparkship/internal/environ"
	"sparkship/internal/hint"
)

// How uv spells the options of pip's that mean the same to it.
var uvSpellings = map[string]string{
	"no-deps": "no-deps", "require-hashes": "require-hashes", "no-build-isolation": "no-build-isolation",
	"no-binary": "no-binary", "only-binary": "only-binary", "config-settings": "config-setting",
	"force-reinstall": "reinstall", "pre": "prerelease=allow", "build-constraint": "build-constraint",
	"no-cache-dir": "no-cache",
}

// HasUV reports whether uv is there and supports the environment's interpreter.
func (j *Job) HasUV() bool { return j.uv != "" && j.Interpreter.Version.AtLeast(3, 8) }

// NeedUV fails unless uv is there. file is what needs it.
func (j *Job) NeedUV(file string) error {
	_, err := j.Installer("uv", file)
	return err
}

// uvArguments translates a spec's options, or reports that only pip can install it.
func (j *Job) uvArguments(spec pipspec.Spec) (args []string, ok bool) {
	// uv does not see the packages of a venv's base, and would install them all again.
	if !j.HasUV() || j.shared || len(j.Settings.Pip.Resolving()) > 0 || j.onTop && j.uvOffline() {
		return nil, false
	}
	for _, requirement := range spec.Requirements {
		if scheme, _, _ := strings.Cut(requirement.URL, ":"); strings.Contains(scheme, "+") && !strings.HasPrefix(scheme, "git+") ||
			slices.ContainsFunc(requirement.Options, func(option pipspec.Option) bool { return option.Name != "hash" }) {
			return nil, false
		}
	}
	for _, option := range spec.Options {
		spelling, known := uvSpellings[option.Name]
		switch {
		case known:
			option.Name = spelling
			args = append(args, option.String())
		case option.Name == "quiet" || option.Name == "verbose":
			if flag := option.String(); !slices.Contains(args, "--quiet") && !slices.Contains(args, "--verbose") {
				args = append(args, flag) // twice quiet would hide errors too
			}
		case option.Name == "cache-dir":
			args = append(args, "--cache-dir="+filepath.Join(option.Value, "uv"))
		case option.Name == "upgrade" && !j.onTop: // nothing is installed yet
		case option.Role() == pipspec.Resolving || option.Name == "log":
			return nil, false
		}
	}
	return slices.Compact(args), true
}

// UVPip runs `uv pip install` on a file that only uv reads.
func (j *Job) UVPip(ctx context.Context, file string, options ...string) error {
	return j.keepingCompiledRegular(func(args []string) error {
		return j.uvPip(ctx, nil, slices.Concat(args, options, []string{"-r", pipspec.FileURL(file)}))
	})
}

func (j *Job) uvPip(ctx context.Context, options []pipspec.Option, args []string) error {
	// uv takes an installed local package for current until its pyproject.toml changes.
	for installed := range j.inherited {
		if source, known := j.sources[installed.Path]; known && !source.editable {
			args = append(args, "--reinstall-package", installed.Name)
		}
	}
	return j.runUV(ctx, options, slices.Concat([]string{"pip", "install", j.uvFreshness()}, args))
}

// UVSync runs `uv sync`.
func (j *Job) UVSync(ctx context.Context, args ...string) error {
	return j.keepingCompiledRegular(func(more []string) error {
		return j.runUV(ctx, nil, slices.Concat([]string{"sync", "--active", j.uvFreshness()}, args, more))
	})
}

// UVCheckLock fails unless a lock is current.
//
// A lock names its index, and to uv another index means another lock. So it is checked first without
// pip's settings, which uv knew nothing of when the user locked, and then with them and with the lock's own.
func (j *Job) UVCheckLock(ctx context.Context, lockedWith []pipspec.Option, args ...string) error {
	args = append([]string{"lock", "--locked"}, args...)
	offline, err := j.uvCommand(j.Environ.With("UV_OFFLINE", "1"), args)
	if err != nil {
		return err
	}
	if offline.Quiet = true; j.Run(ctx, offline) == nil {
		return nil
	}
	return j.runUV(ctx, lockedWith, args)
}

// keepingCompiledRegular asks uv not to make compiled projects editable. An older uv cannot be asked, and Finish mends that.
func (j *Job) keepingCompiledRegular(run func(args []string) error) error {
	var args []string
	for _, source := range j.sources {
		if source.compiled && source.name != "" {
			args = append(args, "--no-editable-package", source.name)
		}
	}
	err := run(args)
	if tool.Said(err, "unexpected argument '--no-editable-package'") {
		return run(nil)
	}
	return err
}

func (j *Job) uvOffline() bool {
	return pipspec.IsTrue(j.Environ.Get("UV_OFFLINE")) || j.Settings.UV.All.Get("offline") == true
}

// uvFreshness makes uv check what it has cached. Otherwise it installs the wheel that it built from
// a local source before an edit, and the commit that a branch had some time ago.
func (j *Job) uvFreshness() string {
	if j.uvOffline() {
		return "--reinstall" // implies the same, and is allowed offline
	}
	return "--refresh"
}

func (j *Job) runUV(ctx context.Context, options []pipspec.Option, args []string) error {
	config := j.Settings.Pip.With(options)
	if config.On("no-index") {
		args = append(args, "--no-index")
	}
	environ := j.Transport(config).With("UV_NATIVE_TLS", "1").With("UV_SYSTEM_CERTS", "1") // as pip, trust the host's authorities
	given := slices.ContainsFunc(options, func(option pipspec.Option) bool { return option.Name == "index-url" })
	hasOwn := j.Settings.UV.NamesIndex() || cmp.Or(environ.Get("UV_DEFAULT_INDEX"), environ.Get("UV_INDEX_URL")) != ""
	if index := config["index-url"]; given || index != "" && !hasOwn {
		environ = environ.Without("UV_DEFAULT_INDEX").With("UV_INDEX_URL", index)
	}
	if config["extra-index-url"] != "" {
		environ = environ.WithDefault("UV_INDEX_STRATEGY", "unsafe-best-match") // the version that pip would pick
	}
	for _, list := range []struct{ setting, variable, separator string }{
		{"extra-index-url", "UV_EXTRA_INDEX_URL", " "}, {"trusted-host", "UV_INSECURE_HOST", " "}, {"find-links", "UV_FIND_LINKS", ","},
	} {
		if items := strings.Fields(config[list.setting]); len(items) > 0 {
			joined := strings.Join(append(items, environ.Get(list.variable)), list.separator)
			environ = environ.With(list.variable, strings.TrimSuffix(joined, list.separator))
		}
	}
	seconds, _, _ := strings.Cut(config["timeout"], ".")
	for variable, value := range map[string]string{
		"UV_HTTP_TIMEOUT": strings.TrimLeft(seconds, "0"), "UV_HTTP_RETRIES": config["retries"], "SSL_CLIENT_CERT": config["client-cert"],
	} {
		if value != "" {
			environ = environ.WithDefault(variable, value)
		}
	}
	if provider := config["keyring-provider"]; provider == "subprocess" || provider == "import" {
		environ = environ.WithDefault("UV_KEYRING_PROVIDER", "subprocess")
	}
	places := append(j.Settings.UV.Places(), strings.Split(environ.Get("UV_FIND_LINKS"), ",")...)
	for _, item := range environ.Only("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL") {
		places = append(places, strings.FieldsFunc(item, func(r rune) bool { return r == ' ' || r == '=' })[1:]...)
	}
	j.NoteWheelhouses(places...)
	files := strings.Fields(environ.Get("UV_CONSTRAINT") + " " + environ.Get("UV_OVERRIDE") + " " + environ.Get("UV_BUILD_CONSTRAINT"))
	if err := j.watchRequirementFiles(ctx, files); err != nil {
		return err
	}
	command, err := j.uvCommand(environ, args)
	if err != nil {
		return err
	}
	return j.Run(ctx, command)
}

// uvCommand also keeps uv from the files that other users have left above the project.
func (j *Job) uvCommand(environ environ.Vars, args []string) (tool.Command, error) {
	name := "uv " + args[0]
	if args[0] == "pip" {
		name += " " + args[1]
	}
	planted, needsSources := "", args[0] != "pip"
	for dir := range j.sources {
		project, _ := pyproject.Load(dir)
		planted, needsSources = cmp.Or(planted, project.PlantedAbove()), needsSources || project.Has("tool", "uv", "sources")
	}
	if planted != "" && needsSources { // uv has no switch against the search for a workspace
		return tool.Command{}, hint.Errorf("add an empty `[tool.uv.workspace]` to your `pyproject.toml`, which ends uv's search", "%w", pyproject.Planted(planted))
	}
	if planted != "" {
		args = append(slices.Clone(args), "--no-sources")
	}
	if j.Settings.UV.Pinned {
		text, err := j.Settings.UV.File()
		path, writeErr := j.WriteScratch("settings/uv.toml", text)
		if err := errors.Join(err, writeErr); err != nil {
			return tool.Command{}, err
		}
		environ = environ.With("UV_CONFIG_FILE", path)
	}
	return tool.Command{
		Name: name, Dir: j.workDir(), Args: slices.Concat([]string{j.uv}, args, []string{"--python", j.Python()}),
		// Links into uv's cache would let a change there reach a finished build.
		Environ: environ.With("VIRTUAL_ENV", j.Dir).With("UV_PROJECT_ENVIRONMENT", j.Dir).With("UV_LINK_MODE", "copy").
			With("UV_PYTHON_DOWNLOADS", "never").With("UV_NO_PROGRESS", "1"),
	}, nil
}

// workDir is where uv runs, and so where the relative paths in its variables start.
func (j *Job) workDir() string { return cmp.Or(j.Settings.Dir, j.Scratch) }

// Transport returns Environ with pip's proxy and certificates in the variables that other tools read.
func (j *Job) Transport(config pipspec.Config) environ.Vars {
	environ := j.Environ
	if proxy := config["proxy"]; proxy != "" {
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"} {
			environ = environ.With(name, proxy)
		}
	}
	if cert := cmp.Or(config["cert"], environ.Get("REQUESTS_CA_BUNDLE"), environ.Get("CURL_CA_BUNDLE")); cert != "" {
		variable := "SSL_CERT_FILE"
		if info, err := os.Stat(cert); err == nil && info.IsDir() {
			variable = "SSL_CERT_DIR"
		}
		environ = environ.With(variable, cert).With("REQUESTS_CA_BUNDLE", cert)
	}
	return environ
}
