// Package install puts packages into one new environment, with uv or pip, and watches what they read.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"sparkship/envpack/build/cache"
	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/python"
	"sparkship/envpack/build/tool"
	"sparkship/envpack/fault"
	"sparkship/envpack/host"
	"sparkship/internal/environ"
)

// Variables that would turn an installer to another environment, or change what it takes to be installed.
var misleading = []string{
	"VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYTHONPATH", "PYTHONHOME", "PYTHONOPTIMIZE", "PYTHONPYCACHEPREFIX",
	"PYTHONSTARTUP", "PYTHONINSPECT", "PEX_*", "UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_PROJECT", "UV_PROJECT_ENVIRONMENT",
	"UV_WORKING_DIR*", "UV_FROZEN", "UV_LOCKED", "UV_DEV", "UV_NO_EDITABLE", "UV_NO_INSTALL_*", "UV_COMPILE_BYTECODE",
	"UV_MANAGED_PYTHON", "UV_NO_MANAGED_PYTHON", "FORCE_COLOR", "CLICOLOR_FORCE",
}

// Job is one build in progress.
type Job struct {
	*cache.Site
	Host   host.Host
	Runner *tool.Runner
	// Environ is what installers start with.
	Environ environ.Vars
	// Config holds the user's settings for pip.
	Config pipspec.Config
	// Interpreter describes the new environment, once there is one.
	Interpreter python.Interpreter

	cache *cache.Cache
	uv    string
	// onTop: the environment began with another's packages. shared: it sees some that lie outside it.
	onTop, shared bool
	// inherited holds the distributions that were there before any installer ran.
	inherited map[distribution]bool
	// sources holds the local directories that installers may work in, and whether each may be editable.
	sources map[string]source
	// offered holds the files in local wheelhouses, as they were before an installer ran.
	offered map[string]os.FileInfo
}

// NewJob starts a build at site. uv names that program; "" means the one on PATH, if any.
func NewJob(builds *cache.Cache, site *cache.Site, uv string, output io.Writer, h host.Host) (*Job, error) {
	environ := h.Environ.Without(misleading...).
		With("PYTHONDONTWRITEBYTECODE", "1").With("GIT_TERMINAL_PROMPT", "0").With("NO_COLOR", "1").
		With("CARGO_TARGET_DIR", filepath.Join(site.Scratch, "cargo"))
	if unix.Access(environ.Get("HOME"), unix.W_OK) != nil {
		environ = environ.WithDefault("XDG_CACHE_HOME", filepath.Join(site.Scratch, "cache")).
			WithDefault("MAMBA_ROOT_PREFIX", filepath.Join(site.Scratch, "mamba")).
			WithDefault("CONDA_PKGS_DIRS", filepath.Join(site.Scratch, "pkgs"))
	}
	// The user's pip would also read the settings of the environment that it lies in.
	active := cmp.Or(h.Environ.Get("VIRTUAL_ENV"), h.Environ.Get("CONDA_PREFIX"))
	j := &Job{
		Site: site, Runner: &tool.Runner{Output: output, Log: h.Log}, Environ: environ,
		Config: pipspec.LoadConfig(environ, h.Dir, active), cache: builds, Host: h,
		sources: map[string]source{}, offered: map[string]os.FileInfo{},
	}
	var err error
	if j.uv, _ = environ.Program("uv"); uv != "" {
		j.uv, err = j.Program("uv", uv)
	}
	return j, err
}

// Program finds an installer that the user has named, by its path or its directory.
func (j *Job) Program(name, given string) (string, error) {
	for _, candidate := range []string{given, given + "/bin/" + name, given + "/" + name} {
		if path, ok := j.Environ.Program(candidate); ok {
			return path, nil
		}
	}
	return "", fault.About(fault.InstallerNotAsNamed, name, "cannot find %s at `%s`", name, given)
}

// Python is the new environment's interpreter.
func (j *Job) Python() string { return filepath.Join(j.Dir, "bin", "python") }

// Finder looks for interpreters as a user in dir would.
func (j *Job) Finder(dir string) python.Finder {
	return python.Finder{Runner: j.Runner, Environ: j.Environ, Dir: dir}
}

// CreateVenv makes an empty venv on base.
func (j *Job) CreateVenv(ctx context.Context, base python.Interpreter) error {
	args := []string{base.Base, "-I", "-B", "-m", "venv", "--without-pip", j.Dir}
	if j.shared {
		args = append(args, "--system-site-packages")
	}
	if err := j.Runner.Run(ctx, tool.Command{Name: "python -m venv", Args: args, Environ: j.Environ}); err != nil {
		return err
	}
	return j.Adopt(ctx)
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
	return j.Watch(ctx, inputs.Program, j.Interpreter.Base)
}

// WriteScratch writes a file for an installer to read, and returns its path.
func (j *Job) WriteScratch(name, content string) (string, error) {
	path := filepath.Join(j.Scratch, name)
	return path, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
}

// Finish accounts for local sources that only the installer found, and compiles the environment's
// bytecode, which a read-only copy could never do for itself.
func (j *Job) Finish(ctx context.Context) error {
	if err := errors.Join(j.reviewLocalInstalls(ctx), j.watchWhatWasTaken(ctx)); err != nil {
		return err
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
