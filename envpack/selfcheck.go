package envpack

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sparkship/envpack/internal/fault"
	"sparkship/envpack/internal/layout"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/process"
	"sparkship/envpack/internal/statcache"
	"sparkship/envpack/internal/tree"
)

//go:embed selfcheck.py
var selfCheckScript string

// SelfCheck starts the interpreter from another path with an empty environment. It confirms that the interpreter finds
// its own standard library, runs the start-up hook, and loads the native modules that the original loads.
func (b *Bundle) SelfCheck(ctx context.Context) error {
	log := b.options.Log
	log.Debug().Strs("names", b.layout.Variables).Msg("activation variables that travel")

	dir, err := b.checkDir()
	if err != nil {
		return fmt.Errorf("checking the moved interpreter: %w", err)
	}
	defer os.RemoveAll(dir)
	root := filepath.Join(dir, EnvAlias)
	if err := b.stage(ctx, root); err != nil {
		return fmt.Errorf("checking the moved interpreter: %w", err)
	}
	moved, err := runSelfCheck(ctx, filepath.Join(root, "bin", "python"), nil)
	if errors.Is(err, fs.ErrPermission) {
		log.Warn().Msgf("cannot check the moved interpreter, as programs may not run under `%s`; choose another `--ship-cache-dir`", b.options.CacheDir)
		return nil
	}
	if err == nil {
		err = b.judge(ctx, root, moved)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New("check that `--ship-exclude` leaves Python's own files in, or build the environment on a conda-forge Python",
		"`%s` does not work once it is moved: %w", b.source.Python, err)
}

func (b *Bundle) checkDir() (string, error) {
	parent := b.options.cache("checks")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	statcache.Trim(parent)
	dir, err := os.MkdirTemp(parent, "moved ")
	if err != nil {
		return "", err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

type selfReport struct {
	basePrefix, stdlib, hook string
	failures                 []string // "module: reason"
}

func runSelfCheck(ctx context.Context, python string, environ []string) (selfReport, error) {
	output, err := process.Output(ctx, environ, python, "-B", "-s", "-c", "import sys; del sys.path[0]; exec(sys.argv[1])", selfCheckScript)
	if err != nil {
		return selfReport{}, err
	}
	fields := strings.Split(string(output), "\x00")
	if len(fields) < 4 {
		return selfReport{}, errors.New("it ends without running a program")
	}
	return selfReport{fields[1], fields[2], fields[3], fields[4:]}, nil
}

func (b *Bundle) judge(ctx context.Context, root string, moved selfReport) error {
	switch {
	case !tree.Within(root, path.Clean(moved.basePrefix)) || !tree.Within(root, path.Clean(moved.stdlib)):
		return fmt.Errorf("it does not find its own standard library, and falls back on `%s`", path.Dir(moved.stdlib))
	case !tree.Within(root, path.Clean(moved.hook)):
		return errors.New("it does not run the start-up hook")
	case len(moved.failures) == 0:
		return nil
	}
	original, err := runSelfCheck(ctx, b.python.Executable, probe.Environ(b.options.Environ))
	if err != nil {
		return err
	}
	for _, failure := range moved.failures {
		module, _, _ := strings.Cut(failure, ":")
		if !slices.ContainsFunc(original.failures, func(known string) bool { return strings.HasPrefix(known, module+":") }) {
			return fmt.Errorf("it cannot import %s", failure)
		}
	}
	return nil
}

// stage lays out the part of the archive that a start touches. Files that travel unchanged are links to the
// originals, which costs no space; the loader takes $ORIGIN from the link, so they still count as moved.
func (b *Bundle) stage(ctx context.Context, root string) error {
	l := b.layout
	libraries := path.Join(path.Dir(l.Interpreter), "../lib")
	for _, e := range b.Env.entries {
		dir := path.Dir(e.Name)
		var err error
		switch {
		case tree.Within(l.Stdlib, e.Name) && !tree.Within(l.Stdlib+"/site-packages", e.Name) && !tree.Within(l.Stdlib+"/test", e.Name):
			err = stageEntry(ctx, root, e, false)
		case dir == libraries && strings.Contains(e.Name, ".so"), dir == path.Dir(l.Stdlib) && path.Ext(e.Name) == ".zip":
			err = stageEntry(ctx, root, e, false)
		case e.Name == l.Interpreter, e.Name == "bin/python", e.Name == "pyvenv.cfg", slices.Contains(l.HookFiles(), e.Name):
			err = stageEntry(ctx, root, e, true)
		}
		if err != nil {
			return err
		}
	}
	return stageEntry(ctx, root, &tree.Entry{Name: path.Join(mergedCode, layout.OwnDir, "format"), Kind: tree.File}, true)
}

func stageEntry(ctx context.Context, root string, e *tree.Entry, realCopy bool) error {
	at := filepath.Join(root, e.Name)
	if err := os.MkdirAll(filepath.Dir(at), 0o700); err != nil {
		return err
	}
	switch {
	case e.Kind == tree.Dir:
		return nil
	case e.Kind == tree.Link:
		return os.Symlink(e.Target, at)
	case !realCopy && e.Edit == nil && e.Source.Path != "":
		return os.Symlink(e.Source.Path, at)
	}
	// A child forked meanwhile would hold the file open for writing, and so keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := os.OpenFile(at, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	err = e.Copy(ctx, func(piece []byte) error {
		_, err := file.Write(piece)
		return err
	})
	return errors.Join(err, file.Close())
}
