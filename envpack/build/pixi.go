package build

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/steering"
	"sparkship/envpack/build/tool"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// pixiManifest returns the file that pixi would read for a project, or "".
func pixiManifest(project pyproject.Project) string {
	switch {
	case project.Holds("pixi.toml"):
		return project.File("pixi.toml")
	case project.Has("tool", "pixi"):
		return project.File(pyproject.FileName)
	}
	return ""
}

// pixiRecipe takes an extra for one of the workspace's environments.
func (b builder) pixiRecipe(project pyproject.Project) (recipe, error) {
	manifest, locked := pixiManifest(project), project.Holds("pixi.lock")
	if manifest == "" {
		return recipe{}, hint.Errorf("restore its `pixi.toml`, or remove the lock", "`%s` has no manifest beside it", project.File("pixi.lock"))
	}
	if len(b.extras) > 1 {
		return recipe{}, hint.Errorf("name one, and join features under `environments` in `"+manifest+"`", "a job cannot run in several of pixi's environments")
	}
	key := append([]string{"pixi", manifest, fmt.Sprint(locked)}, steering.PixiKey(b.Host, project.Dir)...)
	return b.condaProjectRecipe(key, project, locked, func(ctx context.Context, job *install.Job, project pyproject.Project) error {
		w := pixiWorkspace{job: job, project: project, manifest: manifest}
		settings, err := w.open(ctx)
		if err != nil {
			return err
		}
		environments, _ := settings.Get("environments").(map[string]any)
		chosen, err := b.extrasAmong(append(slices.Collect(maps.Keys(environments)), "default"), "environment", manifest)
		if err != nil {
			return err
		}
		environment := append(chosen, "default")[0]
		if err := w.install(ctx, environment, locked); err != nil {
			return err
		}
		return writePixiActivation(job.Dir, project, pixiActivations(settings, environment))
	}), nil
}

// A pixiWorkspace is a copy of a project's manifest and lock in the build's directory. pixi installs only beside its
// manifest, and the user's own `.pixi` must stay as it is.
type pixiWorkspace struct {
	job               *install.Job
	project           pyproject.Project
	program, manifest string
	// table is the manifest, with absolute paths.
	table pyproject.Table
}

// open reads the manifest, and returns pixi's part of it.
func (w *pixiWorkspace) open(ctx context.Context) (settings pyproject.Table, err error) {
	if w.program, err = w.job.Installer("pixi", w.manifest); err != nil {
		return nil, err
	}
	watchErr := w.job.Watch(ctx, inputs.Text, w.project.File("pixi.toml"), w.project.File("pixi.lock"))
	if w.table, err = pyproject.ReadTable(w.manifest); cmp.Or(watchErr, err) != nil {
		return nil, cmp.Or(watchErr, err)
	}
	if settings = w.table; filepath.Base(w.manifest) == pyproject.FileName {
		settings, _ = w.table.Get("tool", "pixi").(map[string]any)
	}
	if !settings.Has("workspace") && !settings.Has("project") { // pixi would search for one above, where anyone may have left it
		return nil, hint.Errorf("name the directory of its workspace, or run `pixi init`", "`%s` declares no workspace for pixi", w.manifest)
	}
	makePathsAbsolute(w.table, w.project)
	settings.Walk(func(table pyproject.Table) {
		channels, _ := table["channels"].([]any)
		for i, channel := range channels {
			if name, _ := channel.(string); strings.HasPrefix(name, ".") {
				channels[i] = w.project.Absolute(name)
			}
		}
	})
	for _, about := range append(settings.Tables("workspace"), settings.Tables("project")...) {
		delete(about, "readme")
		delete(about, "license-file")
	}
	w.job.Runner.Learn(inputs.Spell(w.table))
	steering.LearnSecrets(w.job.Runner.Redactor, steering.PixiFiles(w.job.Host, w.project.Dir)...)
	return settings, nil
}

func (w *pixiWorkspace) command(manifest string, args ...string) tool.Command {
	// Links into pixi's cache would let a change there reach a finished build.
	environ := w.job.Transport(w.job.Settings.Pip).With("PIXI_NO_HARD_LINKS", "true").With("PIXI_NO_PROGRESS", "true")
	return tool.Command{
		Name: "pixi " + args[0], Args: slices.Concat([]string{w.program}, args, []string{"--manifest-path", manifest}),
		Dir: w.job.Scratch, Environ: environ,
	}
}

// write makes the copy in dir, and returns the files that it wrote, the manifest first.
func (w *pixiWorkspace) write(dir string, locked bool) (files []string, err error) {
	config, _ := pyproject.ReadTable(w.project.File(".pixi/config.toml"))
	settings := map[string]any{}
	maps.Copy(settings, config)
	settings["detached-environments"] = false
	files = []string{filepath.Join(dir, filepath.Base(w.manifest)), filepath.Join(dir, ".pixi", "config.toml"), filepath.Join(dir, "pixi.lock")}
	err = os.MkdirAll(filepath.Dir(files[1]), 0o700)
	for i, table := range []map[string]any{w.table, settings} {
		text, marshalErr := toml.Marshal(table)
		err = errors.Join(err, marshalErr, os.WriteFile(files[i], text, 0o600))
	}
	if locked {
		text, readErr := inputs.ReadText(w.project.File("pixi.lock"))
		w.job.Runner.Learn(text)
		err = errors.Join(err, readErr, os.WriteFile(files[2], []byte(text), 0o600))
	}
	return files, err
}

// A pixiPackage is an item of `pixi list --json`. An older pixi has no URL, and a path as the Source.
type pixiPackage struct{ Name, Version, Kind, Source, URL string }

// list asks what an environment holds. It fails if the lock does not match manifest.
func (w *pixiWorkspace) list(ctx context.Context, manifest, environment string) (packages []pixiPackage, err error) {
	command := w.command(manifest, "list", "--json", "--locked", "--no-install", "--environment", environment)
	answer, err := w.job.Runner.Read(ctx, command)
	if tool.Said(err, "not up-to-date") {
		return nil, staleLock(w.project.File("pixi.lock"), "pixi lock", err)
	}
	if err != nil {
		return nil, err
	}
	return packages, json.Unmarshal(answer, &packages)
}

func (w *pixiWorkspace) install(ctx context.Context, environment string, locked bool) error {
	job, editable := w.job, map[string]bool{}
	var err error
	w.table.Walk(func(source pyproject.Table) {
		if path := source.String("path"); source.Get("editable") == true && disk.Exists(path) && err == nil {
			editable[disk.Resolved(path)], err = job.WatchLocal(ctx, path, true)
		}
	})
	files, writeErr := w.write(job.Dir, locked)
	if err := errors.Join(err, writeErr); err != nil {
		return err
	}
	lockedBy := w.manifest
	if !locked {
		lockedBy = files[0]
		if err := job.Run(ctx, w.command(lockedBy, "lock")); err != nil {
			return err
		}
	}
	packages, err := w.list(ctx, lockedBy, environment)
	if err != nil {
		return err
	}

	// What lies on this host is installed afterwards: the lock's paths lead nowhere from the copy, and pixi would take
	// the wheel that it built before an edit.
	local := pipspec.Spec{Options: []pipspec.Option{{Name: "no-deps"}}}
	args, supplied := []string{"install", "--frozen", "--environment", environment}, ""
	for _, p := range packages {
		place, isLocal := pipspec.LocalPath(cmp.Or(p.URL, p.Source))
		path := pipspec.Settled(disk.Absolute(filepath.Dir(lockedBy), place))
		info, _ := os.Stat(path)
		switch isLocal = isLocal && place != "" && (p.URL != "" || info != nil); {
		case p.Name == job.Supplied():
			args, supplied = append(args, "--skip", p.Name), p.Version
		case isLocal && p.Kind == "pypi":
			args = append(args, "--skip", p.Name)
			local.Requirements = append(local.Requirements, pipspec.Requirement{Path: path, Editable: editable[path]})
		case isLocal && p.URL != "" && info != nil && info.IsDir():
			return hint.Errorf("run `pixi install`, and name the environment in `.pixi/envs`", "pixi builds `%s` from source, which it cannot do for sparkship", p.Name)
		case isLocal:
			job.NoteWheelhouses(filepath.Dir(path))
		}
	}
	if err := job.Run(ctx, w.command(files[0], args...)); err != nil {
		return err
	}
	job.Dir = filepath.Join(job.Dir, ".pixi", "envs", environment)
	for _, file := range files { // they may hold credentials
		err = errors.Join(err, os.Remove(file))
	}
	if err := cmp.Or(err, adoptCondaEnv(ctx, job)); err != nil {
		return err
	}
	if err := job.StandIn(supplied); err != nil || len(local.Requirements) == 0 {
		return err
	}
	return job.Pip(ctx, local)
}
