package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/cache"
	"sparkship/envpack/build/pipspec"
	"sparkship/internal/digest"
	"sparkship/internal/disk"
)

// What an installer notes about itself in a package's metadata.
var installersNotes = []string{"RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json", "uv_build.json"}

// Update is cache.Recipe's. It builds the local packages in dirs alone, in an empty venv. Only if they differ from
// those in old does it copy old around them, so no other package is resolved or built again.
func (j *Job) Update(ctx context.Context, old cache.Build, dirs []string, asked pipspec.Spec) error {
	sites := slices.DeleteFunc(disk.Glob(old.Dir, "lib/*/site-packages"), func(site string) bool {
		_, err := os.Readlink(filepath.Dir(site)) // conda links python3.1 to python3.11
		return err == nil
	})
	if len(sites) == 0 || len(disk.Glob(sites[0], "*.egg-link")) > 0 { // those leave no record of their files
		return cache.ErrStartOver
	}
	all := distributionsIn(sites[0])
	before := slices.DeleteFunc(slices.Clone(all), func(d distribution) bool { return d.Installer == ourName || !slices.Contains(dirs, d.Path) })
	if len(before) == 0 {
		return cache.ErrSame
	}
	if err := j.buildAlone(ctx, old, before, asked); err != nil {
		return err
	}
	after := slices.DeleteFunc(j.distributions(), func(d distribution) bool { return !slices.Contains(dirs, d.Path) })
	if !slices.EqualFunc(before, after, func(a, b distribution) bool { return a.canBecome(b, all) }) {
		return cache.ErrStartOver
	}
	oldFiles, newFiles := filesOf(before, old.Dir), filesOf(after, j.Dir)
	if sameFiles(old.Dir, oldFiles, j.Dir, newFiles) {
		return cache.ErrSame
	}
	if strings.Replace(old.Dir, old.ID, j.ID, 1) != j.Dir { // one of them lies in the spare
		return cache.ErrStartOver
	}
	alone := filepath.Join(j.Scratch, "alone")
	if err := os.Rename(j.Dir, alone); err != nil {
		return err
	}
	if err := errors.Join(
		j.clone(ctx, alone, old.ID, func(name string) bool { return newFiles[name] }),
		j.clone(ctx, old.Dir, old.ID, func(name string) bool { return !oldFiles[sourceOf(name)] }),
	); err != nil {
		return fmt.Errorf("copying the earlier build: %w", err)
	}
	return j.seal(ctx)
}

func (j *Job) buildAlone(ctx context.Context, old cache.Build, packages []distribution, asked pipspec.Spec) error {
	base, err := j.Finder(j.Scratch).Probe(ctx, filepath.Join(old.Dir, "bin", "python"))
	if err == nil {
		err = j.makeVenv(ctx, base)
	}
	if err != nil {
		return err
	}
	spec := pipspec.Spec{Options: append(slices.DeleteFunc(slices.Clone(asked.Options), pipspec.Option.AddsRequirements), pipspec.Option{Name: "no-deps"})}
	for _, installed := range packages {
		requirement := pipspec.Requirement{Path: installed.Path, Editable: installed.Editable}
		if i := slices.IndexFunc(asked.Requirements, func(r pipspec.Requirement) bool { return r.Path == installed.Path }); i >= 0 {
			requirement.Options = asked.Requirements[i].Options
		}
		spec.Requirements = append(spec.Requirements, requirement)
	}
	// A build without isolation takes its backend from the environment.
	if strings.Contains(strings.ToLower(strings.ReplaceAll(fmt.Sprint(spec.Key(), j.Settings.Key(j.Host)), "_", "-")), "build-isolation") {
		if err := os.WriteFile(filepath.Join(j.Interpreter.SitePackages, "earlier.pth"), []byte(strings.Join(base.Sites, "\n")), 0o644); err != nil {
			return err
		}
	}
	// uv has the backend in its cache, so an edit need not depend on the index.
	offline := *j
	offline.Environ = j.Environ.With("UV_OFFLINE", "1")
	if _, withUV := j.uvArguments(spec); !withUV || offline.Pip(ctx, spec) != nil {
		err = j.Pip(ctx, spec)
	}
	if err != nil {
		return err
	}
	return j.reviewLocalInstalls(ctx)
}

// canBecome reports whether next can take d's place among others with no new resolution.
func (d distribution) canBecome(next distribution, others []distribution) bool {
	limitsVersion := func(other distribution) bool {
		return slices.ContainsFunc(other.requires(), func(text string) bool {
			required := pipspec.Parse(text)
			return required.Name == d.Name && required.Specifier != ""
		})
	}
	return d.Name == next.Name && slices.Equal(d.requires(), next.requires()) && (d.Version == next.Version || !slices.ContainsFunc(others, limitsVersion))
}

// filesOf lists the files of distributions, relative to prefix.
func filesOf(distributions []distribution, prefix string) map[string]bool {
	files := map[string]bool{}
	for _, installed := range distributions {
		for _, path := range installed.files() {
			if name, ok := disk.Below(prefix, path); ok && sourceOf(name) == name {
				files[name] = true
			}
		}
	}
	return files
}

// sourceOf returns the module that a file of bytecode belongs to, and any other name as it is.
func sourceOf(name string) string {
	if dir, base, isBytecode := strings.Cut(name, "/__pycache__/"); isBytecode {
		module, _, _ := strings.Cut(base, ".")
		return dir + "/" + module + ".py"
	}
	return name
}

func sameFiles(oldDir string, oldFiles map[string]bool, newDir string, newFiles map[string]bool) bool {
	digests := func(dir string, files map[string]bool) map[string]string {
		states := map[string]string{}
		for name := range files {
			if !strings.Contains(name, ".dist-info/") || !slices.Contains(installersNotes, filepath.Base(name)) {
				content, err := os.ReadFile(filepath.Join(dir, name))
				states[name] = fmt.Sprint(digest.Of(bytes.ReplaceAll(content, []byte(dir), []byte(oldDir))), disk.IsProgram(filepath.Join(dir, name)), err)
			}
		}
		return states
	}
	return maps.Equal(digests(oldDir, oldFiles), digests(newDir, newFiles))
}

// clone copies what is wanted under from into Dir, and makes each path to the old build in it lead to Dir. The two differ only
// in their build's ID, which has a fixed length, so that is right in programs and bytecode too.
func (j *Job) clone(ctx context.Context, from, oldID string, wanted func(name string) bool) error {
	old, next := "/"+oldID+"/", "/"+j.ID+"/"
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !wanted(name) {
			return cmp.Or(err, ctx.Err())
		}
		source, target := filepath.Join(from, name), filepath.Join(j.Dir, name)
		info, err := entry.Info()
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o755)); err != nil {
			return err
		}
		if entry.IsDir() {
			if inside, _ := os.ReadDir(source); len(inside) > 0 { // it comes with the first file that is wanted
				return ctx.Err()
			}
			return os.MkdirAll(target, 0o755)
		}
		if link, err := os.Readlink(source); err == nil {
			return os.Symlink(strings.Replace(link, old, next, 1), target)
		}
		return copyFile(source, target, info, []byte(old), []byte(next))
	})
}
