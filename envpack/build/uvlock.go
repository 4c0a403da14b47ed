package build

import (
	"context"
	"slices"

	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/tool"
)

func (b builder) installUVLock(ctx context.Context, job *install.Job, project pyproject.Project) error {
	root := project.Workspace()
	return syncLock(ctx, job, root, root.File("uv.lock"), nil, append(eachAs("--extra", b.extras), "--no-default-groups")...)
}

// syncLock installs the uv lock at path, whose relative paths start at root. target selects what was locked.
func syncLock(ctx context.Context, job *install.Job, root pyproject.Project, path string, target []string, args ...string) error {
	if err := job.NeedUV(path); err != nil {
		return err
	}
	lock, err := readLock(ctx, job, path)
	if err != nil {
		return err
	}
	var lockedWith []pipspec.Option
	for _, locked := range lock.Tables("package") {
		registry := locked.String("source", "registry")
		option := pipspec.Option{Name: "index-url", Value: registry, HasValue: true}
		if dir, local := pipspec.LocalPath(registry); local {
			option.Name, option.Value = "find-links", pipspec.FileURL(root.Absolute(dir))
		}
		if registry == "" || slices.Contains(lockedWith, option) {
			continue
		}
		lockedWith = append(lockedWith, option)
		job.NoteWheelhouses(option.Value)
	}
	if root.Has("tool", "uv", "index") || root.Holds("uv.toml") {
		lockedWith = nil // a change of index there is a reason to lock again
	}

	err = job.UVCheckLock(ctx, lockedWith, target...)
	if tool.Said(err, "needs to be updated") {
		return staleLock(path, "uv lock", err)
	}
	if err != nil {
		return err
	}
	if err := job.UVSync(ctx, slices.Concat(target, args, []string{"--frozen", "--no-install-package", job.Supplied()})...); err != nil {
		return err
	}
	return job.StandIn(lockedVersion(job.Supplied(), lock.Tables("package")))
}
