package layout

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"sparkship/envpack/internal/activation"
	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/prefix"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/rewrite"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// baseDir holds the interpreter of every environment but a conda one, which is its own.
const baseDir = "base"

// An Installation is an environment's directory and its interpreter, and their places in the archive.
type Installation struct {
	Python probe.Interpreter
	Env    *tree.Tree
	// Interpreter and Stdlib are names in Env.
	Interpreter, Stdlib string
	// Conda is the conda environment that travels whole, if any, and CondaName is its directory in Env.
	Conda, CondaName string
	// These paths of this host have their links resolved.
	prefix, base string
	sites        []string
	// rewritten returns the files into which conda wrote its prefix.
	rewritten func() prefix.Hashes
}

// findInstallation works out an installation's places in env.
func findInstallation(env *tree.Tree, python probe.Interpreter) (Installation, error) {
	in := Installation{Python: python, Env: env, prefix: disk.Resolved(python.Prefix), base: disk.Resolved(python.BasePrefix)}
	sites := mapped(python.Sites, disk.Resolved)
	for _, dir := range mapped(python.Path, disk.Resolved) {
		if slices.Contains(sites, dir) && !slices.Contains(in.sites, dir) {
			in.sites = append(in.sites, dir)
		}
	}
	baseIsConda := disk.Exists(path.Join(in.base, "conda-meta"))
	baseName := baseDir
	if baseIsConda && in.prefix == in.base {
		baseName = ""
	}
	stdlib, ok := in.underBase(in.Python.Stdlib)
	if !ok {
		return in, hint.Errorf("unset PYTHONHOME, or use an installed Python",
			"the standard library `%s` lies outside the interpreter's prefix `%s`", in.Python.Stdlib, in.Python.BasePrefix)
	}
	in.Stdlib = path.Join(baseName, stdlib)
	in.Interpreter = path.Join(baseName, "bin", path.Base(stdlib))

	if baseIsConda && (baseName == "" || slices.Contains(in.sites, path.Join(in.base, stdlib, "site-packages"))) {
		in.Conda, in.CondaName = in.base, baseName
		in.rewritten = sync.OnceValue(func() prefix.Hashes { return prefix.RewrittenByConda(in.base) })
	}
	return in, nil
}

// add adds the installation to Env, less its site directories.
func (in Installation) add(ctx context.Context) error {
	addFiles := in.addBase
	if in.Conda != "" {
		addFiles = in.addConda
	}
	if err := addFiles(ctx); err != nil {
		return err
	}
	if e := in.Env.Get(in.Interpreter); e == nil || e.Kind != tree.File {
		in.Env.Remove(in.Interpreter)
		if err := in.Env.Mount(ctx, tree.Mount{Source: in.Python.Executable, Name: in.Interpreter}); err != nil {
			return err
		}
	}
	// With no `home` key, Python finds its base through the link. A conda environment gets the file too, since it
	// keeps Python from reading the node's own `~/.local`, whose .pth files would run before the hook.
	in.Env.PutText("pyvenv.cfg", "include-system-site-packages = false\nversion = "+in.Python.Version+"\n")
	if in.Conda != "" && in.CondaName == "" {
		in.Env.PutLink("bin/python", in.Interpreter)
		return nil
	}
	return in.addVenv(ctx)
}

func (in Installation) underBase(dir string) (string, bool) {
	for _, prefix := range []string{in.Python.BasePrefix, in.Python.BaseExecPrefix} {
		if rest, ok := disk.Below(prefix, dir); ok {
			return rest, true
		}
	}
	return disk.Below(in.base, disk.Resolved(dir))
}

func (in Installation) addConda(ctx context.Context) error {
	skipped := slices.Concat(activation.Directories, []string{
		"pkgs", "envs", "conda-bld", "condabin", "bin/activate", "bin/deactivate", "bin/conda-unpack", "bin/conda_unpack_progress.py",
	})
	if err := in.Env.Mount(ctx, tree.Mount{Source: in.base, Name: in.CondaName, Skip: in.skipUnder(in.base, skipped)}); err != nil {
		return err
	}
	for _, dir := range variableDirs { // empty, whether or not a program has made it yet
		in.Env.AddDir(path.Join(in.CondaName, "var", dir))
	}
	// Libraries tell a conda environment by this directory. What it held is URLs and history.
	in.Env.PutText(path.Join(in.CondaName, "conda-meta/history"), "")
	return nil
}

// addBase takes only what Python needs from its prefix, which may be all of /usr.
func (in Installation) addBase(ctx context.Context) error {
	unused := func(dir, base string) bool {
		switch {
		case dir != "":
			return false
		case base == "sitecustomize.py":
			return !disk.Within(in.base, disk.Resolved(path.Join(in.Python.Stdlib, base))) // Debian's is the machine's, in /etc
		}
		return strings.HasPrefix(base, "config-") ||
			slices.Contains([]string{"site-packages", "dist-packages", "test", "idlelib", "ensurepip", "EXTERNALLY-MANAGED"}, base)
	}
	if err := in.Env.Mount(ctx, tree.Mount{Source: in.Python.Stdlib, Name: in.Stdlib, Skip: unused}); err != nil {
		return err
	}
	for _, part := range append(slices.DeleteFunc(slices.Clone(in.Python.Path), func(entry string) bool { return !in.isStdlib(entry) }), in.Python.Include) {
		name, _ := in.underBase(part)
		if name = path.Join(baseDir, name); in.Env.Get(name) == nil {
			if err := in.Env.Mount(ctx, tree.Mount{Source: part, Name: name}); err != nil {
				return err
			}
		}
	}
	return nil
}

// isStdlib knows the entries of sys.path that the interpreter works out for itself.
func (in Installation) isStdlib(entry string) bool {
	_, ok := in.underBase(entry)
	base := path.Base(entry)
	return ok && (entry == in.Python.Stdlib || base == "lib-dynload" || strings.HasPrefix(base, "python3") && strings.HasSuffix(base, ".zip"))
}

// addVenv makes the archive's top a venv of the base.
func (in Installation) addVenv(ctx context.Context) error {
	if in.prefix != in.base {
		// `src` is where pip checks out editable requirements.
		skip := in.skipUnder(in.prefix, []string{"pyvenv.cfg", "src", baseDir})
		err := in.Env.Mount(ctx, tree.Mount{Source: in.prefix, Skip: func(dir, base string) bool {
			return skip(dir, base) || dir == "bin" && isVenvMachinery(base)
		}})
		if err != nil {
			return err
		}
	}
	for _, name := range []string{"python", "python3", path.Base(in.Interpreter)} {
		in.Env.PutLink(path.Join("bin", name), in.Interpreter)
	}
	return nil
}

func isVenvMachinery(base string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(base), ".")
	return rewrite.IsPythonName(base) || base == "𝜋thon" || base == "pydoc.bat" ||
		stem == "activate" || stem == "activate_this" || stem == "deactivate"
}

// skipUnder leaves out of an environment's directory the given names, the site directories, and all that is not the environment's.
func (in Installation) skipUnder(prefix string, names []string) func(dir, base string) bool {
	skipped := map[[2]string]bool{}
	for _, name := range slices.Concat(names, []string{OwnDir, ".gitignore", ".lock", "CACHEDIR.TAG"}) {
		dir, base := path.Split(name)
		skipped[[2]string{strings.TrimSuffix(dir, "/"), base}] = true
	}
	for _, site := range in.sites {
		if name, ok := disk.Below(prefix, site); ok {
			skipped[[2]string{path.Dir(name), path.Base(name)}] = true
		}
	}
	shared := in.isShared(prefix)
	return func(dir, base string) bool {
		return skipped[[2]string{dir, base}] || isCache(dir, base) || shared && dir == "" && !slices.Contains(environmentDirs, base)
	}
}

// environmentDirs are all that is the environment's in a directory that it shares.
var environmentDirs = []string{"bin", "etc", "include", "lib", "lib64", "libexec", "share", "ssl"}

// isShared knows that `python -m venv .` makes an environment of a project, or of a home directory.
func (in Installation) isShared(prefix string) bool {
	return marks.IsSourceTop(prefix) || in.Env.IsHome(prefix)
}

// variableDirs are the parts of `var` that hold nothing lasting.
var variableDirs = []string{"cache", "lock", "log", "run", "tmp"}

// isCache knows what programs write into an environment as they run, and can write again. dir lies under its prefix.
func isCache(dir, base string) bool {
	switch dir {
	case "var":
		return slices.Contains(variableDirs, base)
	case "":
		return base == ".cache"
	}
	return isToolCache(base)
}

// isToolCache knows the caches that may lie anywhere. fontconfig leaves a `.uuid` beside fonts.
func isToolCache(base string) bool {
	return base == ".uuid" || base == ".pytest_cache" || base == ".mypy_cache" || base == ".ruff_cache" || base == ".hypothesis"
}
