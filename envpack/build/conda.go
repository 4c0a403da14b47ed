package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/python"
	"sparkship/envpack/build/steering"
	"sparkship/envpack/build/tool"
	"sparkship/envpack/fault"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/lazy"
	"sparkship/internal/redact"
)

// condaSpec is what counts in an environment.yml. Its name and prefix do not.
type condaSpec struct {
	Channels     []string          `yaml:"channels,omitempty"`
	Dependencies []any             `yaml:"dependencies"`
	Variables    map[string]string `yaml:"variables,omitempty"`
}

// fromCondaFile has conda make the environment, and installs the pip section as any other requirements.
func (b builder) fromCondaFile(path string) (recipe, error) {
	spec, pipLines, err := readCondaFile(path)
	if err != nil {
		return recipe{}, err
	}
	dir := filepath.Dir(path)
	reader := b.readerIn(dir)
	if err := reader.Lines(pipLines, path); err != nil {
		return recipe{}, err
	}
	var localChannels []string
	for i, channel := range spec.Channels {
		channel = reader.Expand(channel, b.Host.Environ)
		if local, _ := pipspec.LocalPath(channel); strings.HasPrefix(local, "/") || strings.HasPrefix(local, ".") {
			local = disk.Resolved(disk.Absolute(dir, local))
			channel, localChannels = pipspec.FileURL(local), append(localChannels, local)
		}
		spec.Channels[i] = channel
	}
	if version, ok := python.AsSpecifier(b.Python); ok && !spec.names("python") {
		spec.Dependencies = append(spec.Dependencies, "python"+strings.Replace("="+version, "=>", ">", 1))
	}
	if len(pipLines) > 0 && !spec.names("pip") {
		spec.Dependencies = append(spec.Dependencies, "pip")
	}
	text, err := yaml.Marshal(spec)
	if err != nil {
		return recipe{}, err
	}
	return recipe{
		key: append([]string{"conda", string(text), b.NodeGlibc}, steering.CondaKey(b.Host)...), source: path, spec: reader.Spec,
		make: func(ctx context.Context, job *install.Job) error {
			job.NoteWheelhouses(localChannels...)
			if err := b.createCondaEnv(ctx, job, "environment.yml", string(text), "env", "create"); err != nil || len(pipLines) == 0 {
				return err
			}
			return errors.Join(job.Pip(ctx, reader.Spec), job.RemoveStandIn())
		},
	}, nil
}

// fromExplicitList builds the output of `conda list --explicit` or `conda-lock render`.
func (b builder) fromExplicitList(path, text string) recipe {
	return recipe{key: []string{"explicit", text}, source: path, make: func(ctx context.Context, job *install.Job) error {
		return b.installExplicitList(ctx, job, path, text)
	}}
}

// installExplicitList also installs the `# pip` lines of conda-lock's, which conda takes for comments.
func (b builder) installExplicitList(ctx context.Context, job *install.Job, path, text string) error {
	var list strings.Builder
	pipLines := []string{"--no-deps"}
	for line := range strings.Lines(text) {
		if requirement, ok := strings.CutPrefix(line, "# pip "); ok {
			if pipspec.Parse(requirement).Name != job.Supplied() {
				pipLines = append(pipLines, requirement)
			}
			continue
		}
		list.WriteString(line)
		location, _, _ := strings.Cut(strings.TrimSpace(line), "#")
		if file, local := pipspec.LocalPath(location); local && filepath.IsAbs(file) {
			job.NoteWheelhouses(filepath.Dir(file))
		}
	}
	reader := b.readerIn(filepath.Dir(path))
	if err := reader.Lines(pipLines, path); err != nil {
		return err
	}
	if err := b.createCondaEnv(ctx, job, "explicit.txt", list.String(), "create", "--yes"); err != nil || len(reader.Requirements) == 0 {
		return err
	}
	return job.Pip(ctx, reader.Spec)
}

func readCondaFile(path string) (spec condaSpec, pipLines []string, err error) {
	const fix = "list the packages under `dependencies:`, as `conda env export` does"
	text, err := inputs.ReadText(path)
	if err != nil {
		return spec, nil, err
	}
	var keys pyproject.Table
	if err := cmp.Or(yaml.Unmarshal([]byte(text), &spec), yaml.Unmarshal([]byte(text), &keys)); err != nil {
		reason := strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " ")
		return spec, nil, hint.Errorf(inputs.SyntaxHint(text, fix), "`%s` is not a conda environment file: %s", path, new(redact.Redactor).Redact(reason))
	}
	if err := keys.CheckSpelling(path, "channels", "dependencies", "variables"); err != nil {
		return spec, nil, err
	}
	spec.Dependencies = slices.DeleteFunc(spec.Dependencies, func(dependency any) bool {
		section, _ := dependency.(map[string]any)
		value, isPip := section["pip"]
		lines, isList := value.([]any)
		if value != nil && !isList {
			lines = []any{value}
		}
		for _, line := range lines {
			pipLines = append(pipLines, fmt.Sprint(line))
		}
		return isPip || dependency == nil
	})
	if len(spec.Dependencies)+len(pipLines) == 0 {
		return spec, nil, hint.Errorf(fix, "`%s` has no dependencies", path)
	}
	return spec, pipLines, nil
}

var condaName = lazy.Regexp(`^(?:.*::)?([\w.-]*)`)

func (s condaSpec) names(name string) bool {
	return slices.ContainsFunc(s.Dependencies, func(dependency any) bool {
		return strings.EqualFold(condaName().FindStringSubmatch(fmt.Sprint(dependency))[1], name)
	})
}

func (b builder) createCondaEnv(ctx context.Context, job *install.Job, name, text string, verb ...string) error {
	conda, err := findConda(job)
	if err != nil {
		return err
	}
	// Which conda runs is not known without PATH, so the settings in its installation are inputs, not part of the key.
	own := filepath.Dir(filepath.Dir(disk.Resolved(conda)))
	if err := job.Watch(ctx, inputs.Text, steering.CondaFilesIn(own, cmp.Or(b.Host.Environ.Get("MAMBA_ROOT_PREFIX"), own))...); err != nil {
		return err
	}
	job.Runner.Learn(text)
	file, err := job.WriteScratch(name, text)
	if err != nil {
		return err
	}
	// Copies, because hard links would let a change in conda's cache reach a finished build.
	settings := map[string]string{"ALWAYS_YES": "true", "ALWAYS_COPY": "true", "ALWAYS_SOFTLINK": "false", "REGISTER_ENVS": "false"}
	if b.Refresh {
		settings["LOCAL_REPODATA_TTL"] = "0"
	}
	environ := job.Environ.Without("CONDA_YES", "CONDA_COPY", "CONDA_SOFTLINK").With("CONDA_QUIET", "true")
	for name, value := range settings {
		environ = environ.With("CONDA_"+name, value).With("MAMBA_"+name, value)
	}
	if b.NodeGlibc != "" {
		environ = environ.WithDefault("CONDA_OVERRIDE_GLIBC", b.NodeGlibc)
	}
	args := slices.Concat([]string{conda}, verb, []string{"--prefix", job.Dir, "--file", file})
	if err := job.Run(ctx, tool.Command{Args: args, Dir: job.Scratch, Environ: environ}); err != nil {
		return err
	}
	return adoptCondaEnv(ctx, job)
}

func adoptCondaEnv(ctx context.Context, job *install.Job) error {
	if !disk.Exists(job.Python()) {
		return hint.Errorf("add `python` to its dependencies", "the environment has no Python")
	}
	return job.Adopt(ctx)
}

func findConda(job *install.Job) (string, error) {
	if job.IsNamed("conda") {
		return job.Installer("conda", "")
	}
	// In a shell they are functions, and these variables name the programs.
	for _, name := range []string{"micromamba", "mamba", "conda", job.Environ.Get("MAMBA_EXE"), job.Environ.Get("CONDA_EXE")} {
		if conda, ok := job.Environ.Program(name); ok {
			return conda, nil
		}
	}
	return "", fault.New(fault.NoConda, "found no micromamba, mamba or conda on PATH")
}
