package envpack

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"sparkship/envpack/internal/ignore"
	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/project"
	"sparkship/envpack/internal/workdir"
	"sparkship/internal/statcache"
)

// ErrBusy is wrapped by the error for one of the user's files that changed while it was read. Another scan is likely to succeed.
var ErrBusy = project.ErrBusy

// An OwnFile is one of the user's files, and whether it travels.
type OwnFile = project.File

// OwnFiles lists the user's files that travel, and what stays behind among them.
func (im *Image) OwnFiles() []OwnFile {
	if im.layout == nil {
		return nil
	}
	return im.layout.Own.Files()
}

// JobVariable returns a shell-safe variable that tells a node where the user's files go, and what stayed behind. It is
// no part of the image. The value is empty if there is nothing to tell.
func (im *Image) JobVariable() (name, value string) { return workdir.Variable, im.encodePlan(false) }

// JobValueToSave is the value with which the image can be run again, whichever of its submits is meant.
func (im *Image) JobValueToSave() string { return im.encodePlan(true) }

func (im *Image) encodePlan(toSave bool) string {
	if im.Saved != nil {
		return im.Saved.JobValue
	}
	if im.layout == nil {
		return ""
	}
	plan := im.layout.Own.Plan
	if toSave {
		plan.Dir = im.layout.Own.AgainDir
	}
	plan.Advice = im.request.Advice
	plan.Unlinked = append([]string{".sparkship*", "sparkship_*"}, im.request.Host.Framework.Furniture...)
	// The environment is linked only on demand, as a search through the working directory would find all that it holds.
	if im.layout.Own.Mentions(EnvAlias) {
		plan.Linked = append(plan.Linked, EnvAlias)
	}
	for _, data := range im.request.Data {
		plan.Linked = append(plan.Linked, data.Alias)
	}
	return plan.Encode()
}

// SetenvVariable returns a variable from which the start-up hook sets others, exactly. It serves values that YARN's
// launch script would take for shell syntax. Spark hides a value from its UI and event log by its name, and one of
// these may be a password.
func SetenvVariable(setenv map[string]string) (name, value string) {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(setenv)) {
		pairs = append(pairs, key+"="+setenv[key])
	}
	return "SPARKSHIP_JOB_SECRET", base64.StdEncoding.EncodeToString([]byte(strings.Join(pairs, "\x00")))
}

// describeProject notes the script and the commit. It asks git about the tree only when the code has changed.
func (im *Image) describeProject(ctx context.Context) {
	own, m := im.layout.Own, &im.Manifest
	if m.Script, m.Dir = own.ScriptName, own.DirName; own.Project == "" || !marks.IsRepository(own.Project) {
		return
	}
	if m.Commit = ignore.Head(own.Project); m.Commit == "" {
		return
	}
	key := []string{own.Project, m.Commit}
	for _, a := range im.Archives {
		if a.Kind == Code {
			key = append(key, a.Digest.String())
		}
	}
	m.Dirty, _ = statcache.Memo(im.request.Host.ScanCache("commits"), key, func() (bool, statcache.Dependencies, error) {
		clean, _ := ignore.Clean(ctx, own.Project, im.request.Host.Environ)
		return !clean, statcache.Dependencies{}, ctx.Err()
	})
}
