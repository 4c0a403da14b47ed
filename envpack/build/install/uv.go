package install

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/tool"
	"sparkship/envpack/fault"
	"sparkship/internal/environ"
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
	if j.uv != "" {
		return nil
	}
	return fault.About(fault.InstallerMissing, "uv", "`%s` needs uv, which is not on PATH", file)
}

// uvArguments translates a spec's options, or reports that only pip can install it.
func (j *Job) uvArguments(spec pipspec.Spec) (args []string, ok bool) {
	// uv does not see the packages of a venv's base, and would install them all again.
	if !j.HasUV() || j.shared || len(j.Config.Resolving()) > 0 || j.onTop && j.uvOffline() {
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
func (j *Job) UVPip(ctx context.Context, dir, file string) error {
	return j.keepingCompiledRegular(func(args []string) error {
		return j.uvPip(ctx, nil, dir, append(args, "-r", pipspec.FileURL(file)))
	})
}

func (j *Job) uvPip(ctx context.Context, options []pipspec.Option, dir string, args []string) error {
	// uv takes an installed local package for current until its pyproject.toml changes.
	for installed := range j.inherited {
		if source, known := j.sources[installed.Path]; known && !source.editable {
			args = append(args, "--reinstall-package", installed.Name)
		}
	}
	return j.runUV(ctx, options, dir, slices.Concat([]string{"pip", "install", j.uvFreshness()}, args))
}

// UVSync runs `uv sync`.
func (j *Job) UVSync(ctx context.Context, dir string, args ...string) error {
	return j.keepingCompiledRegular(func(more []string) error {
		return j.runUV(ctx, nil, dir, slices.Concat([]string{"sync", "--active", j.uvFreshness()}, args, more))
	})
}

// UVCheckLock fails unless a lock is current.
//
// A lock names its index, and to uv another index means another lock. So it is checked first without
// pip's settings, which uv knew nothing of when the user locked, and then with them and with the lock's own.
func (j *Job) UVCheckLock(ctx context.Context, dir string, lockedWith []pipspec.Option, args ...string) error {
	args = append([]string{"lock", "--locked"}, args...)
	offline := j.uvCommand(j.Environ.With("UV_OFFLINE", "1"), dir, args)
	offline.Quiet = true
	if j.Run(ctx, offline) == nil {
		return nil
	}
	return j.runUV(ctx, lockedWith, dir, args)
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

func (j *Job) uvOffline() bool { return pipspec.Config{"": j.Environ.Get("UV_OFFLINE")}.On("") }

// uvFreshness makes uv check what it has cached. Otherwise it installs the wheel that it built from
// a local source before an edit, and the commit that a branch had some time ago.
func (j *Job) uvFreshness() string {
	if j.uvOffline() {
		return "--reinstall" // implies the same, and is allowed offline
	}
	return "--refresh"
}

func (j *Job) runUV(ctx context.Context, options []pipspec.Option, dir string, args []string) error {
	config := j.Config.With(options)
	if config.On("no-index") {
		args = append(args, "--no-index")
	}
	environ := j.Transport(config).With("UV_NATIVE_TLS", "1").With("UV_SYSTEM_CERTS", "1") // as pip, trust the host's authorities
	if index := config["index-url"]; index != j.Config["index-url"] || index != "" && !j.uvHasOwnIndex(dir) {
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
	j.NoteWheelhouses(strings.Split(environ.Get("UV_FIND_LINKS"), ",")...)
	files := strings.Fields(environ.Get("UV_CONSTRAINT") + " " + environ.Get("UV_OVERRIDE") + " " + environ.Get("UV_BUILD_CONSTRAINT"))
	if err := j.watchRequirementFiles(ctx, files); err != nil {
		return err
	}
	return j.Run(ctx, j.uvCommand(environ, dir, args))
}

func (j *Job) uvCommand(environ environ.Vars, dir string, args []string) tool.Command {
	name := "uv " + args[0]
	if args[0] == "pip" {
		name += " " + args[1]
	}
	return tool.Command{
		Name: name, Dir: dir, Args: slices.Concat([]string{j.uv}, args, []string{"--python", j.Python()}),
		// Links into uv's cache would let a change there reach a finished build.
		Environ: environ.With("VIRTUAL_ENV", j.Dir).With("UV_PROJECT_ENVIRONMENT", j.Dir).With("UV_LINK_MODE", "copy").
			With("UV_PYTHON_DOWNLOADS", "never").With("UV_NO_PROGRESS", "1"),
	}
}

// uvHasOwnIndex reports whether the user has told uv itself, by a variable or in the project, what its default index is.
func (j *Job) uvHasOwnIndex(dir string) bool {
	own, _ := pyproject.ReadTable(filepath.Join(dir, "uv.toml")) // uv reports a file that is wrong
	project, _ := pyproject.Load(dir)
	found := cmp.Or(j.Environ.Get("UV_DEFAULT_INDEX"), j.Environ.Get("UV_INDEX_URL")) != ""
	for _, settings := range append(project.Tables("tool", "uv"), own) {
		settings.Walk(func(table pyproject.Table) { found = found || table.Has("index-url") || table.Get("default") == true })
	}
	return found
}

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
