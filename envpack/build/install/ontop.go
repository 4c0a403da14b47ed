package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/find"
	"sparkship/envpack/internal/marks"
	"sparkship/internal/disk"
	"sparkship/internal/lazy"
)

// Where installers put files in a venv.
var installedDirs = []string{"bin", "lib", "lib64", "include", "share", "etc"}

var seesSystemSite = lazy.Regexp(`(?im)^\s*include-system-site-packages\s*=\s*true`)

// CreateOnTop makes a venv that has all that base has, so that installing into it never touches base.
// A venv cannot see into another, so a venv's packages are copied. Any other base stays where it is.
// fixed says that base is a build, which never changes.
func (j *Job) CreateOnTop(ctx context.Context, base find.Env, fixed bool) error {
	interpreter, err := j.Finder(j.Scratch).Probe(ctx, base.Python)
	if err != nil {
		return err
	}
	venvConfig := filepath.Join(base.Prefix, "pyvenv.cfg")
	settings, _ := inputs.ReadText(venvConfig)
	j.onTop, j.shared = true, base.Kind != find.Venv || seesSystemSite().MatchString(settings)
	if !fixed {
		err = errors.Join(j.Watch(ctx, inputs.File, venvConfig), j.Watch(ctx, inputs.Program, base.Python), j.Watch(ctx, inputs.Packages, interpreter.Sites...))
		if base.Kind == find.Venv {
			err = errors.Join(err, j.Watch(ctx, inputs.Entries, base.Prefix))
		}
	}
	if err := errors.Join(err, j.CreateVenv(ctx, interpreter)); err != nil || base.Kind != find.Venv {
		return err
	}
	for _, from := range j.partsOfVenv(base.Prefix) {
		name := filepath.Base(from)
		if info, err := os.Lstat(from); err != nil || name == "lib64" && !info.IsDir() {
			continue
		}
		if !fixed {
			if err := j.Watch(ctx, inputs.Installed, from); err != nil {
				return err
			}
		}
		if err := CopyTree(ctx, from, filepath.Join(j.Dir, name), nil); err != nil {
			return fmt.Errorf("copying the environment `%s`: %w", base.Prefix, err)
		}
	}
	return errors.Join(j.RetargetScripts(), j.Adopt(ctx))
}

// partsOfVenv lists what a venv holds, such as `nltk_data` too, less its interpreter and pip's checkouts.
func (j *Job) partsOfVenv(prefix string) []string {
	parts := disk.Glob(prefix, "*")
	// `python -m venv .` makes an environment of a project, or of a home directory.
	shared := prefix == filepath.Clean(j.Environ.Get("HOME")) || marks.IsSourceTop(prefix)
	return slices.DeleteFunc(parts, func(part string) bool {
		name := filepath.Base(part)
		holdsInterpreter := strings.HasPrefix(j.Interpreter.Base, part+"/") && name != "bin"
		return name == "pyvenv.cfg" || name == "src" || holdsInterpreter || shared && !slices.Contains(installedDirs, name)
	})
}
