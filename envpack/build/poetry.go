package build

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"

	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/steering"
	"sparkship/envpack/build/tool"
	"sparkship/internal/disk"
)

func (b builder) poetryRecipe(flavour string, project pyproject.Project) recipe {
	r := b.projectRecipe(flavour, project, b.installWithPoetry)
	r.key = append(r.key, steering.PoetryKey(b.Host, project.Dir)...)
	return r
}

func (b builder) installWithPoetry(ctx context.Context, job *install.Job, project pyproject.Project) error {
	poetry, err := job.Installer("poetry", project.Dir)
	if err != nil {
		return err
	}
	editable, err := job.WatchLocal(ctx, project.Dir, true)
	if err != nil {
		return err
	}
	// With its own list of environments out of sight, Poetry can only use the active one.
	environ := job.Activated().With("POETRY_VIRTUALENVS_PATH", filepath.Join(job.Scratch, "poetry"))
	dir, lockPath := project.Dir, project.File("poetry.lock")
	run := func(verb string, args ...string) error {
		args = append([]string{poetry, verb, "--no-interaction", "--no-ansi"}, args...)
		return job.Run(ctx, tool.Command{Name: "poetry " + verb, Args: args, Dir: dir, Environ: environ})
	}

	var lock pyproject.Table
	if disk.Exists(lockPath) {
		lock, err = readLock(ctx, job, lockPath)
	} else if dir, err = shadowProject(ctx, job, project); err == nil {
		if err = run("lock"); err == nil {
			lock, err = pyproject.ReadTable(filepath.Join(dir, "poetry.lock"))
		}
	}
	if err := cmp.Or(err, job.StandIn(lockedVersion(job.Supplied(), lock.Tables("package")))); err != nil {
		return err
	}
	args := append(eachAs("--extras", b.extras), "--only", "main")
	if !editable || !project.IsPackage() || dir != project.Dir {
		args = append(args, "--no-root")
	}
	err = run("install", args...)
	if tool.Said(err, "changed significantly", "not consistent with pyproject.toml") {
		return staleLock(lockPath, "poetry lock", err)
	}
	return err
}

// shadowProject declares the same dependencies in a directory of ours, so that Poetry writes its lock there.
func shadowProject(ctx context.Context, job *install.Job, project pyproject.Project) (string, error) {
	table, err := pyproject.ReadTable(project.File(pyproject.FileName))
	if err != nil {
		return "", err
	}
	for _, settings := range append(table.Tables("tool", "poetry"), table.Tables("project")...) {
		for _, key := range []string{"readme", "license", "license-files", "packages", "include", "build", "group", "dev-dependencies"} {
			delete(settings, key)
		}
		makePathsAbsolute(settings, project)
	}
	delete(table, "dependency-groups")
	text, err := toml.Marshal(table)
	if err != nil {
		return "", err
	}
	path, err := job.WriteScratch("project/"+pyproject.FileName, string(text))
	if err == nil && project.Holds("poetry.toml") {
		err = install.CopyTree(ctx, project.File("poetry.toml"), filepath.Join(filepath.Dir(path), "poetry.toml"), nil)
	}
	return filepath.Dir(path), err
}

func makePathsAbsolute(table pyproject.Table, project pyproject.Project) {
	table.Walk(func(inner pyproject.Table) {
		if path := inner.String("path"); path != "" {
			inner["path"] = project.Absolute(path)
		}
	})
}
