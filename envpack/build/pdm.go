package build

import (
	"context"
	"path/filepath"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/steering"
	"sparkship/envpack/build/tool"
	"sparkship/internal/disk"
)

func (b builder) pdmRecipe(flavour string, project pyproject.Project) recipe {
	r := b.projectRecipe(flavour, project, b.installWithPDM)
	r.key = append(r.key, steering.PDMKey(b.Host, project.Dir)...)
	r.key = append(r.key, r.spec.Expand(inputs.Spell(project.Get("tool", "pdm", "source")), b.Host.Environ))
	return r
}

func (b builder) installWithPDM(ctx context.Context, job *install.Job, project pyproject.Project) error {
	pdm, err := job.Installer("pdm", project.Dir)
	if err != nil {
		return err
	}
	editable, err := job.WatchLocal(ctx, project.Dir, true)
	if err != nil {
		return err
	}
	steering.LearnSecrets(job.Runner.Redactor, steering.PDMFiles(b.Host, project.Dir)...)
	lockPath := project.File("pdm.lock")
	locked := disk.Exists(lockPath)
	if !locked {
		lockPath = filepath.Join(job.Scratch, "pdm.lock")
	}
	environ := job.Activated().With("PDM_PYTHON", job.Python()).With("PDM_USE_VENV", "1").With("PDM_CHECK_UPDATE", "0").
		With("PDM_NON_INTERACTIVE", "1").With("PDM_LOG_DIR", job.Scratch).With("PDM_SKIP_HOOKS", ":all").
		With("PDM_LOCKFILE", lockPath).With("PDM_LOCK_FORMAT", "pdm").With("PDM_USE_UV", "0")
	run := func(args ...string) error {
		return job.Run(ctx, tool.Command{Name: "pdm " + args[0], Args: append([]string{pdm}, args...), Dir: project.Dir, Environ: environ})
	}

	groups := append(eachAs("--group", b.extras), "--prod")
	var lock pyproject.Table
	if locked {
		if lock, err = readLock(ctx, job, lockPath); err == nil {
			err = run("lock", "--check", "--verbose")
		}
	} else if err = run(append([]string{"lock"}, groups...)...); err == nil {
		lock, err = pyproject.ReadTable(lockPath)
	}
	if tool.Said(err, "out of date") {
		return staleLock(lockPath, "pdm lock", err)
	}
	if err != nil {
		return err
	}
	if err := job.StandIn(lockedVersion(job.Supplied(), lock.Tables("package"))); err != nil {
		return err
	}
	if !editable || !project.IsPackage() {
		groups = append(groups, "--no-self")
	}
	return run(append([]string{"sync", "--fail-fast"}, groups...)...)
}
