package build

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"sparkship/envpack/build/install"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/internal/hint"
	"sparkship/internal/lazy"
)

// fromPylock builds a lock as PEP 751 describes it, and with it the project, if there is one.
func (b builder) fromPylock(path string, project *pyproject.Project) recipe {
	if project != nil {
		return b.projectRecipe("pylock", *project, func(ctx context.Context, job *install.Job, _ pyproject.Project) error {
			lock, err := readLock(ctx, job, path)
			if err != nil {
				return err
			}
			return b.installPylock(ctx, job, path, lock)
		})
	}
	interpreter := b.chooseFor(path)
	return recipe{
		key: []string{"pylock", path, interpreter.key()}, source: path, locked: true, takesExtras: true,
		make: func(ctx context.Context, job *install.Job) error {
			lock, err := readLock(ctx, job, path)
			if err != nil {
				return err
			}
			if err := interpreter.createVenv(ctx, job, requiresPython(lock.String("requires-python"), path)); err != nil {
				return err
			}
			return b.installPylock(ctx, job, path, lock)
		},
	}
}

func (b builder) installPylock(ctx context.Context, job *install.Job, path string, lock pyproject.Table) error {
	if !strings.HasPrefix(lock.String("lock-version"), "1.") {
		return hint.Errorf("write it again, as with `uv export -o pylock.toml`", "`%s` is not a lock with `lock-version` 1", path)
	}
	dir := filepath.Dir(path)
	makePathsAbsolute(lock, pyproject.Project{Dir: dir})
	supplied := lockedVersion(job.Supplied(), lock.Tables("packages"))
	packages := slices.DeleteFunc(lock.Tables("packages"), func(locked pyproject.Table) bool { return locked.String("name") == job.Supplied() })
	extras, err := b.extrasAmong(lock.Strings("extras"), "extra", path)
	if err != nil {
		return err
	}
	for _, locked := range packages {
		if marker := locked.String("marker"); marker != "" {
			locked["marker"] = settleGroups(marker, map[string][]string{"extras": extras, "dependency_groups": lock.Strings("default-groups")})
		}
		locked.Walk(func(source pyproject.Table) {
			if local := source.String("path"); local != "" && err == nil && !locked.Has("vcs") {
				var editable bool
				if editable, err = job.WatchLocal(ctx, local, source.Get("editable") == true); source.Has("editable") {
					source["editable"] = editable
				}
			}
		})
	}
	if err != nil {
		return err
	}
	if job.HasUV() {
		lock["packages"] = packages
		err = installPylockWithUV(ctx, job, lock)
	} else {
		err = installPylockWithPip(ctx, job, packages)
	}
	return cmp.Or(err, job.StandIn(supplied))
}

func installPylockWithUV(ctx context.Context, job *install.Job, lock pyproject.Table) error {
	text, err := toml.Marshal(lock)
	if err != nil {
		return err
	}
	job.Runner.Learn(string(text))
	copied, err := job.WriteScratch("pylock.toml", string(text))
	if err != nil {
		return err
	}
	return job.UVPip(ctx, copied)
}

// installPylockWithPip writes the lock as hashed requirements and a page of links, which every pip reads.
func installPylockWithPip(ctx context.Context, job *install.Job, packages []pyproject.Table) error {
	var spec pipspec.Spec
	var links strings.Builder
	for _, locked := range packages {
		requirement := pipspec.Requirement{Name: locked.String("name"), Marker: locked.String("marker")}
		switch {
		case locked.Has("directory"):
			requirement.Path = filepath.Join(locked.String("directory", "path"), locked.String("directory", "subdirectory"))
			requirement.Editable = locked.Get("directory", "editable") == true
		case locked.Has("vcs"):
			source := locked.Tables("vcs")[0]
			requirement.URL = source.String("type") + "+" + locationOf(source) + "@" + source.String("commit-id") + subdirectoryOf(source)
		case locked.Has("archive"):
			source := locked.Tables("archive")[0]
			requirement.URL = locationOf(source) + subdirectoryOf(source)
		case locked.Has("version"):
			requirement.Specifier = "==" + locked.String("version")
		}
		for _, file := range slices.Concat(locked.Tables("wheels"), locked.Tables("sdist"), locked.Tables("archive")) {
			fmt.Fprintf(&links, "<a href=\"%s\"></a>\n", html.EscapeString(locationOf(file)))
			for _, algorithm := range []string{"sha256", "sha384", "sha512"} {
				if hash := file.String("hashes", algorithm); hash != "" {
					requirement.Options = append(requirement.Options, pipspec.Option{Name: "hash", Value: algorithm + ":" + hash, HasValue: true})
				}
			}
		}
		spec.Requirements = append(spec.Requirements, requirement)
	}
	job.Runner.Learn(links.String())
	page, err := job.WriteScratch("links.html", "<!DOCTYPE html>\n"+links.String())
	if err != nil {
		return err
	}
	spec.Options = []pipspec.Option{{Name: "no-deps"}, {Name: "find-links", Value: pipspec.FileURL(page), HasValue: true}}
	return job.Pip(ctx, spec)
}

func locationOf(source pyproject.Table) string {
	if path := source.String("path"); path != "" {
		return pipspec.FileURL(path)
	}
	return source.String("url")
}

func subdirectoryOf(source pyproject.Table) string {
	if dir := source.String("subdirectory"); dir != "" {
		return "#subdirectory=" + (&url.URL{Path: dir}).EscapedPath()
	}
	return ""
}

var groupTest = lazy.Regexp(`["']([^"']*)["']\s+(not\s+)?in\s+(extras|dependency_groups)`)

// settleGroups answers the parts of a marker that only locks have. chosen holds the extras and the dependency groups.
func settleGroups(marker string, chosen map[string][]string) string {
	return groupTest().ReplaceAllStringFunc(marker, func(test string) string {
		parts := groupTest().FindStringSubmatch(test)
		if slices.Contains(chosen[parts[3]], parts[1]) == (parts[2] == "") {
			return `os_name != ""`
		}
		return `os_name == ""`
	})
}
