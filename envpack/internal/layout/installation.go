package layout

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/activation"
	"sparkship/envpack/internal/fault"
	"sparkship/envpack/internal/rewrite"
	"sparkship/envpack/internal/tree"
)

// baseDir holds the interpreter of every environment but a conda one, which is its own.
const baseDir = "base"

// addInstallation adds the environment's directory and its interpreter, less the site directories.
func (p *planner) addInstallation(ctx context.Context) error {
	baseIsConda := exists(path.Join(p.base, "conda-meta"))
	baseName := baseDir
	if baseIsConda && p.prefix == p.base {
		baseName = ""
	}
	stdlib, ok := p.underBase(p.Python.Stdlib)
	if !ok {
		return fault.New("unset PYTHONHOME, or use an installed Python",
			"the standard library `%s` lies outside the interpreter's prefix `%s`", p.Python.Stdlib, p.Python.BasePrefix)
	}
	p.Stdlib = path.Join(baseName, stdlib)
	p.Interpreter = path.Join(baseName, "bin", path.Base(stdlib))

	if baseIsConda && (baseName == "" || slices.Contains(p.sites, path.Join(p.base, stdlib, "site-packages"))) {
		p.Conda, p.CondaName = p.base, baseName
		if err := p.addConda(ctx); err != nil {
			return err
		}
	} else if err := p.addBase(ctx); err != nil {
		return err
	}
	if e := p.Env.Get(p.Interpreter); e == nil || e.Kind != tree.File {
		p.Env.Remove(p.Interpreter)
		if err := p.Env.Mount(ctx, tree.Mount{Source: p.Python.Executable, Name: p.Interpreter}); err != nil {
			return err
		}
	}
	// With no `home` key, Python finds its base through the link. A conda environment gets the file too, since it
	// keeps Python from reading the node's own `~/.local`, whose .pth files would run before the hook.
	p.Env.PutText("pyvenv.cfg", "include-system-site-packages = false\nversion = "+p.Python.Version+"\n")
	if baseName == "" {
		p.Env.PutLink("bin/python", p.Interpreter)
		return nil
	}
	return p.addVenv(ctx)
}

func (p *planner) underBase(dir string) (string, bool) {
	for _, prefix := range []string{p.Python.BasePrefix, p.Python.BaseExecPrefix} {
		if rest, ok := tree.Below(prefix, dir); ok {
			return rest, true
		}
	}
	return tree.Below(p.base, resolved(dir))
}

func (p *planner) addConda(ctx context.Context) error {
	skipped := slices.Concat(activation.Directories, []string{
		"pkgs", "envs", "conda-bld", "condabin", "bin/activate", "bin/deactivate", "bin/conda-unpack", "bin/conda_unpack_progress.py",
	})
	if err := p.Env.Mount(ctx, tree.Mount{Source: p.base, Name: p.CondaName, Skip: p.skipUnder(p.base, skipped)}); err != nil {
		return err
	}
	// Libraries tell a conda environment by this directory. What it held is URLs and history.
	p.Env.PutText(path.Join(p.CondaName, "conda-meta/history"), "")
	return nil
}

// addBase takes only what Python needs from its prefix, which may be all of /usr.
func (p *planner) addBase(ctx context.Context) error {
	unused := func(dir, base string) bool {
		switch {
		case dir != "":
			return false
		case base == "sitecustomize.py":
			return !tree.Within(p.base, resolved(path.Join(p.Python.Stdlib, base))) // Debian's is the machine's, in /etc
		}
		return strings.HasPrefix(base, "config-") ||
			slices.Contains([]string{"site-packages", "dist-packages", "test", "idlelib", "ensurepip", "EXTERNALLY-MANAGED"}, base)
	}
	if err := p.Env.Mount(ctx, tree.Mount{Source: p.Python.Stdlib, Name: p.Stdlib, Skip: unused}); err != nil {
		return err
	}
	for _, part := range append(slices.DeleteFunc(slices.Clone(p.Python.Path), func(entry string) bool { return !p.isStdlib(entry) }), p.Python.Include) {
		name, _ := p.underBase(part)
		if name = path.Join(baseDir, name); p.Env.Get(name) == nil {
			if err := p.Env.Mount(ctx, tree.Mount{Source: part, Name: name}); err != nil {
				return err
			}
		}
	}
	return nil
}

// isStdlib knows the entries of sys.path that the interpreter works out for itself.
func (p *planner) isStdlib(entry string) bool {
	_, ok := p.underBase(entry)
	base := path.Base(entry)
	return ok && (entry == p.Python.Stdlib || base == "lib-dynload" || strings.HasPrefix(base, "python3") && strings.HasSuffix(base, ".zip"))
}

// addVenv makes the archive's top a venv of the base.
func (p *planner) addVenv(ctx context.Context) error {
	if p.prefix != p.base {
		// `src` is where pip checks out editable requirements.
		skip := p.skipUnder(p.prefix, []string{"pyvenv.cfg", "src", baseDir})
		err := p.Env.Mount(ctx, tree.Mount{Source: p.prefix, Skip: func(dir, base string) bool {
			return skip(dir, base) || dir == "bin" && isVenvMachinery(base)
		}})
		if err != nil {
			return err
		}
	}
	for _, name := range []string{"python", "python3", path.Base(p.Interpreter)} {
		p.Env.PutLink(path.Join("bin", name), p.Interpreter)
	}
	return nil
}

func isVenvMachinery(base string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(base), ".")
	return rewrite.IsPythonName(base) || base == "𝜋thon" || base == "pydoc.bat" ||
		stem == "activate" || stem == "activate_this" || stem == "deactivate"
}

// skipUnder leaves out of an environment's directory the given names, the site directories, and all that is not the environment's.
func (p *planner) skipUnder(prefix string, names []string) func(dir, base string) bool {
	skipped := map[[2]string]bool{}
	for _, name := range slices.Concat(names, []string{OwnDir, ".gitignore", ".lock", "CACHEDIR.TAG"}) {
		dir, base := path.Split(name)
		skipped[[2]string{strings.TrimSuffix(dir, "/"), base}] = true
	}
	for _, site := range p.sites {
		if name, ok := tree.Below(prefix, site); ok {
			skipped[[2]string{path.Dir(name), path.Base(name)}] = true
		}
	}
	// `python -m venv .` makes an environment of a project, or of a home directory.
	shared := IsProject(prefix) || p.Config.IsHome(prefix)
	return func(dir, base string) bool {
		return skipped[[2]string{dir, base}] ||
			shared && dir == "" && !slices.Contains([]string{"bin", "etc", "include", "lib", "lib64", "libexec", "share", "ssl"}, base)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
