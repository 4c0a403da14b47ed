package install

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/tool"
	"sparkship/envpack/fault"
	"sparkship/internal/disk"
)

// Pip installs spec as `pip install` would.
func (j *Job) Pip(ctx context.Context, spec pipspec.Spec) error {
	for _, value := range spec.Expanded {
		j.Runner.Hide(value)
	}
	for _, option := range spec.Options {
		if _, value, _ := strings.Cut(option.Value, "="); option.Name == "config-settings" { // a backend may take a licence key
			j.Runner.Hide(value)
		}
	}
	spec.Requirements = slices.Clone(spec.Requirements)
	if err := j.watchSpec(ctx, &spec); err != nil {
		return err
	}
	if err := j.standInIfPinned(spec); err != nil {
		return err
	}
	if slices.ContainsFunc(spec.Requirements, pipspec.Requirement.Hashed) {
		return j.installHashed(ctx, spec)
	}
	if err := j.install(ctx, spec); err != nil {
		return err
	}
	if pin, needed := j.needsRealPackage(spec); needed {
		spec.Constraints = append(slices.Clone(spec.Constraints), pin)
		return errors.Join(j.RemoveStandIn(), j.install(ctx, spec))
	}
	return nil
}

// installHashed checks every hash, and then installs what cannot have one: exported locks hold both.
func (j *Job) installHashed(ctx context.Context, spec pipspec.Spec) error {
	hashed, rest := spec, spec
	hashed.Requirements, rest.Requirements, rest.Constraints = nil, nil, nil
	for _, requirement := range spec.Requirements {
		if requirement.Path != "" && !pipspec.IsArchive(requirement.Path) || strings.HasPrefix(requirement.URL, "git+") {
			rest.Requirements = append(rest.Requirements, requirement)
		} else {
			hashed.Requirements = append(hashed.Requirements, requirement)
		}
	}
	hashed.Options = append(slices.Clone(spec.Options), pipspec.Option{Name: "require-hashes"})
	rest.Options = append(slices.Clone(spec.Options), pipspec.Option{Name: "no-deps"})
	if err := j.install(ctx, hashed); err != nil || len(rest.Requirements) == 0 {
		return err
	}
	return j.install(ctx, rest)
}

// PipAlone installs a local directory or archive without its dependencies.
func (j *Job) PipAlone(ctx context.Context, path string, editable bool) error {
	return j.Pip(ctx, pipspec.Spec{
		Requirements: []pipspec.Requirement{{Path: path, Editable: editable}}, Options: []pipspec.Option{{Name: "no-deps"}},
	})
}

// watchSpec also turns the editable installs that cannot stay so into regular ones.
func (j *Job) watchSpec(ctx context.Context, spec *pipspec.Spec) (err error) {
	for i, requirement := range spec.Requirements {
		if requirement.Path != "" {
			if spec.Requirements[i].Editable, err = j.WatchLocal(ctx, requirement.Path, requirement.Editable); err != nil {
				return err
			}
		}
	}
	var files []string
	for _, option := range spec.Options {
		switch option.Name {
		case "build-constraint", "requirements-from-script":
			files = append(files, option.Value)
		case "group":
			files = append(files, option.Value[:strings.LastIndex(option.Value, ":")])
		}
	}
	config := j.Settings.Pip.With(spec.Options)
	j.NoteWheelhouses(strings.Fields(config["find-links"] + " " + config["index-url"] + " " + config["extra-index-url"])...)
	return j.watchRequirementFiles(ctx, append(j.Settings.Pip.Files(), files...))
}

// watchRequirementFiles watches files that the installer reads for itself, and those that they include.
func (j *Job) watchRequirementFiles(ctx context.Context, files []string) (err error) {
	for _, file := range files {
		if path, local := pipspec.LocalPath(file); local {
			path = disk.Absolute(j.workDir(), path)
			reader := pipspec.Reader{Environ: j.Environ, Dirs: []string{filepath.Dir(path)}}
			_ = reader.File(path) // the installer says what is wrong with it
			err = errors.Join(err, j.Watch(ctx, inputs.Text, append(reader.Files, path)...))
		}
	}
	return err
}

func (j *Job) install(ctx context.Context, spec pipspec.Spec) error {
	if args, ok := j.uvArguments(spec); ok {
		files, err := j.writeSpec(spec, "", pipspec.FileURL) // uv splits a path at its spaces
		if err != nil {
			return err
		}
		err = j.uvPip(ctx, spec.Options, append(files, args...))
		if !tool.Said(err, "unexpected argument", "invalid value", "Couldn't parse requirement", "Unsupported") {
			return err
		}
		j.Host.Log.Debug().Msg("uv does not take this input; trying pip")
	}
	if err := j.runPip(ctx, spec); err != nil || !j.onTop {
		return err
	}
	// pip keeps an installed version even when it is told to install another file with the same number.
	spec.Requirements = slices.DeleteFunc(slices.Clone(spec.Requirements), func(r pipspec.Requirement) bool {
		return r.URL == "" && !strings.HasSuffix(r.Path, ".whl") || j.installedFrom(r)
	})
	if len(spec.Requirements) == 0 {
		return nil
	}
	return j.runPip(ctx, spec, "--force-reinstall", "--no-deps")
}

// writeSpec returns the arguments that name the spec's requirements and constraints, with each path as spell gives it.
func (j *Job) writeSpec(spec pipspec.Spec, preamble string, spell func(path string) string) (args []string, err error) {
	for flag, name := range map[string]string{"-r": "requirements.txt", "-c": "constraints.txt"} {
		requirements := spec.Requirements
		if flag == "-c" {
			if requirements = spec.Constraints; len(requirements) == 0 {
				continue
			}
		}
		var text strings.Builder
		if flag == "-r" {
			text.WriteString(preamble)
		}
		for _, requirement := range requirements {
			text.WriteString(requirement.String() + "\n")
		}
		j.Runner.Learn(text.String())
		path, err := j.WriteScratch(name, "\ufeff"+text.String()) // without the mark, pip would go by the locale
		if err != nil {
			return nil, err
		}
		args = append(args, flag, spell(path))
	}
	return args, nil
}

// staysInFile picks the options that pip must meet in a file: their order among those of files that it reads for itself
// matters, and the address of such a file may hold a password, which other users could see in an argument.
func staysInFile(option pipspec.Option) bool {
	return option.Name == "requirement" || option.Name == "constraint" || option.Role() == pipspec.Index && option.From != pipspec.Argument
}

func (j *Job) runPip(ctx context.Context, spec pipspec.Spec, args ...string) error {
	var lines strings.Builder
	for _, option := range pipspec.InOrder(spec.Options) {
		if staysInFile(option) {
			lines.WriteString("--" + option.Name + strings.TrimSuffix(" "+shellquote.Join(option.Value), " ''") + "\n")
		}
	}
	files, err := j.writeSpec(spec, lines.String(), filepath.Clean) // behind a URL, pip takes the byte-order mark for text
	if err != nil {
		return err
	}
	pip, err := j.findPip(ctx)
	if err != nil {
		return err
	}
	config := j.Settings.Pip
	if spec.Has("isolated") {
		if config, err = pipspec.LoadConfig(j.Environ.Without("PIP_*", "HOME", "XDG_CONFIG_HOME"), j.Host.Dir, ""); err != nil {
			return err
		}
	}
	config = config.With(slices.DeleteFunc(slices.Clone(spec.Options), staysInFile))
	for _, option := range spec.Options {
		if role := option.Role(); role != pipspec.Index && role != pipspec.Transport && option.Name != "isolated" && !staysInFile(option) {
			args = append(args, option.String())
		}
	}
	if hasLocalSourceArchive(spec, j.Settings.Pip.With(spec.Options)) {
		args = append(args, "--no-cache-dir") // pip would find the wheel that it once built from the same path
	}
	environ := config.ForPip(j.Environ).Without("PIP_REQUIRE_V*").With("PYTHONNOUSERSITE", "1").
		With("PIP_DISABLE_PIP_VERSION_CHECK", "1").With("PIP_NO_INPUT", "1").With("PIP_ROOT_USER_ACTION", "ignore").
		With("PIP_PROGRESS_BAR", "off").WithDefault("PIP_USE_PEP517", "1")
	if pip[0] != j.Python() {
		environ = environ.Without("PYTHONNOUSERSITE") // that pip may itself be installed there
	}
	return j.Run(ctx, tool.Command{
		Name: "pip install", Dir: j.Scratch, Environ: environ,
		Args: slices.Concat(pip, []string{"install", "--no-compile", "--no-warn-script-location"}, files, args),
	})
}

func hasLocalSourceArchive(spec pipspec.Spec, config pipspec.Config) bool {
	var paths []string
	for _, requirement := range spec.Requirements {
		paths = append(paths, requirement.Path)
	}
	for link := range strings.FieldsSeq(config["find-links"]) {
		if dir, local := pipspec.LocalPath(link); local {
			paths = append(paths, disk.Glob(dir, "*")...)
		}
	}
	return slices.ContainsFunc(paths, func(path string) bool { return pipspec.IsArchive(path) && !strings.HasSuffix(path, ".whl") })
}

// findPip returns a command that runs pip for the new environment. It borrows one if it can, so that pip is not shipped.
func (j *Job) findPip(ctx context.Context) ([]string, error) {
	own := []string{j.Python(), "-m", "pip"}
	// Before 3.8, pip may be too old to fetch setuptools, and ensurepip brings that too.
	if j.Interpreter.Pip != "" || !j.Interpreter.Version.AtLeast(3, 8) && j.bootstrapPip(ctx) {
		return own, nil
	}
	if base, err := j.Finder(j.Scratch).Probe(ctx, j.Interpreter.Base); err == nil && base.Pip != "" {
		// Run as a directory, pip puts its parent on sys.path, so the parent must hold nothing else.
		link := filepath.Join(j.Scratch, "borrowed", "pip")
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.RemoveAll(link), os.Symlink(base.Pip, link)); err != nil {
			return nil, err
		}
		return []string{j.Python(), link}, nil
	}
	if j.bootstrapPip(ctx) {
		return own, nil
	}
	for _, name := range []string{"pip3", "pip"} {
		if program, ok := j.Environ.Program(name); ok {
			return []string{program, "--python", j.Python()}, nil
		}
	}
	return nil, errors.Join(ctx.Err(), fault.New(fault.NoPip, "found no pip for `%s`", j.Interpreter.Base))
}

func (j *Job) bootstrapPip(ctx context.Context) bool {
	err := j.Runner.Run(ctx, tool.Command{Args: []string{j.Python(), "-I", "-m", "ensurepip"}, Dir: j.Scratch, Environ: j.Environ, Quiet: true})
	if err == nil {
		j.Interpreter.Pip = filepath.Join(j.Interpreter.SitePackages, "pip")
	}
	return err == nil
}
