// Package install puts packages into one new environment, with uv or pip, and watches what they read.
package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"sparkship/envpack/build/cache"
	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/python"
	"sparkship/envpack/build/steering"
	"sparkship/envpack/build/tool"
	"sparkship/envpack/fault"
	"sparkship/envpack/find"
	"sparkship/envpack/host"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
)

// Job is one build in progress.
type Job struct {
	*cache.Site
	// Settings are the user's, for pip and uv.
	Settings steering.Settings
	Host     host.Host
	Runner   *tool.Runner
	// Environ is what installers start with.
	Environ environ.Vars
	// Interpreter describes the new environment, once there is one.
	Interpreter python.Interpreter

	programs map[string]string
	uv       string
	// onTop: the environment began with another's packages. shared: it sees some that lie outside it.
	onTop, shared bool
	// inherited holds the distributions that were there before any installer ran.
	inherited map[distribution]bool
	// sources holds the local directories that installers may work in, and whether each may be editable.
	sources map[string]source
	// offered holds the files in local wheelhouses, as they were before an installer ran.
	offered map[string]os.FileInfo
}

// NewJob starts a build at site. programs holds the installers that the user has named.
func NewJob(site *cache.Site, settings steering.Settings, programs map[string]string, runner *tool.Runner, h host.Host) (*Job, error) {
	environ := h.Environ.Without(steering.Misleading...).
		With("PYTHONDONTWRITEBYTECODE", "1").With("GIT_TERMINAL_PROMPT", "0").With("NO_COLOR", "1").
		With("CARGO_TARGET_DIR", filepath.Join(site.Scratch, "cargo"))
	if site.IsSpare {
		environ = environ.Without("XDG_CACHE_HOME", "UV_CACHE_DIR", "POETRY_CACHE_DIR", "CONDA_PKGS_DIRS", "PDM_CACHE_DIR", "PIPENV_CACHE_DIR", "PIXI_CACHE_DIR", "RATTLER_CACHE_DIR")
		settings.Pip = maps.Clone(settings.Pip)
		delete(settings.Pip, "cache-dir")
	}
	if site.IsSpare || unix.Access(environ.Get("HOME"), unix.W_OK) != nil {
		environ = environ.WithDefault("XDG_CACHE_HOME", filepath.Join(site.Scratch, "cache")).
			WithDefault("MAMBA_ROOT_PREFIX", filepath.Join(site.Scratch, "mamba")).
			WithDefault("CONDA_PKGS_DIRS", filepath.Join(site.Scratch, "pkgs"))
	}
	if disk.IsExposed(settings.Dir) || disk.IsExposed(site.Scratch) { // an installer too may be one of pyenv's shims
		environ = python.WithoutPyenvSearch(environ)
	}
	runner.Learn(slices.Concat(slices.Collect(maps.Values(settings.Pip)), settings.UV.Places())...)
	j := &Job{
		Site: site, Settings: settings, Host: h, Runner: runner, Environ: environ, programs: programs,
		sources: map[string]source{}, offered: map[string]os.FileInfo{},
	}
	var err error
	if j.uv, _ = environ.Program("uv"); j.IsNamed("uv") {
		j.uv, err = j.Installer("uv", "")
	}
	return j, err
}

// IsNamed reports whether the user has said where an installer is.
func (j *Job) IsNamed(name string) bool { return j.programs[name] != "" }

// Installer finds a program that file needs: by the path or the directory that the user has named, or else on PATH.
func (j *Job) Installer(name, file string) (string, error) {
	given := j.programs[name]
	if given == "" {
		if path, ok := j.Environ.Program(name); ok {
			return path, nil
		}
		return "", fault.About(fault.InstallerMissing, name, "`%s` needs %s, which is not on PATH", file, name)
	}
	for _, candidate := range []string{given, given + "/bin/" + name, given + "/" + name} {
		if path, ok := j.Environ.Program(candidate); ok {
			return path, nil
		}
	}
	return "", fault.About(fault.InstallerNotAsNamed, name, "cannot find %s at `%s`", name, given)
}

// Python is the new environment's interpreter.
func (j *Job) Python() string { return filepath.Join(j.Dir, "bin", "python") }

// Activated is Transport, with the new environment active.
func (j *Job) Activated() environ.Vars {
	return j.Transport(j.Settings.Pip).With("VIRTUAL_ENV", j.Dir).
		With("PATH", filepath.Dir(j.Python())+string(filepath.ListSeparator)+j.Environ.Get("PATH"))
}

// Finder looks for interpreters as a user in dir would.
func (j *Job) Finder(dir string) python.Finder {
	if dir == "" || disk.IsExposed(dir) {
		dir = "/" // a shim takes its version from any file above
	}
	return python.Finder{Runner: j.Runner, Environ: j.Environ, Dir: dir}
}

// CreateVenv makes an empty venv on base.
func (j *Job) CreateVenv(ctx context.Context, base python.Interpreter) error {
	if err := j.makeVenv(ctx, base); err != nil {
		return err
	}
	return j.Watch(ctx, inputs.Program, j.Interpreter.Base)
}

func (j *Job) makeVenv(ctx context.Context, base python.Interpreter) (err error) {
	args := []string{base.Base, "-I", "-B", "-m", "venv", "--without-pip", j.Dir}
	if j.shared {
		args = append(args, "--system-site-packages")
	}
	if err := j.Runner.Run(ctx, tool.Command{Name: "python -m venv", Args: args, Environ: j.Environ}); err != nil {
		return err
	}
	j.Interpreter, err = j.Finder(j.Scratch).Probe(ctx, j.Python())
	return err
}

// Adopt takes the environment that is now in Dir, with whatever it holds.
func (j *Job) Adopt(ctx context.Context) (err error) {
	if j.Interpreter, err = j.Finder(j.Scratch).Probe(ctx, j.Python()); err != nil {
		return err
	}
	j.inherited = map[distribution]bool{}
	for _, installed := range j.distributions() {
		j.inherited[installed] = true
	}
	if disk.Within(disk.Resolved(j.Dir), j.Interpreter.Base) {
		return nil
	}
	return j.Watch(ctx, inputs.Program, j.Interpreter.Base)
}

// WriteScratch writes a file for an installer to read, and returns its path.
func (j *Job) WriteScratch(name, content string) (string, error) {
	path := filepath.Join(j.Scratch, name)
	return path, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
}

// Finish accounts for local sources that only the installer found, and seals the build.
func (j *Job) Finish(ctx context.Context) error {
	if err := errors.Join(j.reviewLocalInstalls(ctx), j.watchWhatWasTaken(ctx)); err != nil {
		return err
	}
	return j.seal(ctx)
}

// seal records what the environment holds, and compiles its bytecode, which a read-only copy could never do for itself.
func (j *Job) seal(ctx context.Context) error {
	env, _ := find.Open(j.Dir) // Ensure reports an environment that is broken
	j.Parts = []string{strings.TrimPrefix(env.Python, j.Dir)}
	for _, installed := range j.distributions() {
		if part, ok := disk.Below(j.Dir, installed.Dir); ok {
			j.Parts = append(j.Parts, part)
		}
		if err := installed.forgetAddress(); err != nil {
			return err
		}
	}
	err := j.Runner.Run(ctx, tool.Command{Quiet: true, Environ: j.Environ.Without("SOURCE_DATE_EPOCH"), Dir: j.Scratch, Args: []string{
		j.Python(), "-I", "-B", "-W", "ignore", "-m", "compileall", "-qq", "-j", strconv.Itoa(j.Host.Threads()),
		"-x", `/python3[.\d]*/test/|/site-packages/` + j.Supplied() + "/", filepath.Join(j.Dir, "lib"),
	}})
	if _, failed := errors.AsType[*tool.Failure](err); failed || err == nil {
		return nil // packages hold templates and Python 2 files, which nothing imports
	}
	return fmt.Errorf("compiling bytecode: %w", err)
}
