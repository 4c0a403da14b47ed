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

	"sparkship/envpack/fault"
	"sparkship/envpack/internal/layout"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/proc"
	"sparkship/internal/statcache"
)

//go:embed selfcheck.py
var selfCheckScript string

// SelfCheck starts the interpreter from another path with an empty environment. It confirms that the interpreter finds
// its own standard library, runs the start-up hook, and loads the native modules that the original loads.
func (im *Image) SelfCheck(ctx context.Context) error {
	im.request.Host.Log.Debug().Strs("names", im.layout.Variables).Msg("activation variables that travel")

	dir, err := im.checkDir()
	if err != nil {
		return fmt.Errorf("checking the moved interpreter: %w", err)
	}
	defer os.RemoveAll(dir)
	root := filepath.Join(dir, EnvAlias)
	if err := im.stage(ctx, root); err != nil {
		return fmt.Errorf("checking the moved interpreter: %w", err)
	}
	moved, err := runSelfCheck(ctx, filepath.Join(root, "bin", "python"), nil)
	if errors.Is(err, fs.ErrPermission) {
		im.request.Host.Warning(fault.New(fault.CacheCannotRun, "cannot check the moved interpreter, as programs may not run under `%s`", im.request.Host.CacheDir))
		return nil
	}
	if err == nil {
		err = im.judge(ctx, root, moved)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New(fault.BrokenByMove, "`%s` does not work once it is moved: %w", im.Env.Python, err)
}

func (im *Image) checkDir() (string, error) {
	parent := im.request.Host.ScanCache("checks").Path
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	statcache.Trim(parent)
	dir, err := os.MkdirTemp(parent, "moved ")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

type selfReport struct {
	basePrefix, stdlib, hook string
	failures                 []string // "module: reason"
}

func runSelfCheck(ctx context.Context, python string, environ []string) (selfReport, error) {
	output, err := proc.Output(ctx, environ, python, "-B", "-s", "-c", "import sys; del sys.path[0]; exec(sys.argv[1])", selfCheckScript)
	if err != nil {
		return selfReport{}, err
	}
	fields := strings.Split(string(output), "\x00")
	if len(fields) < 4 {
		return selfReport{}, errors.New("it ends without running a program")
	}
	return selfReport{fields[1], fields[2], fields[3], fields[4:]}, nil
}

func (im *Image) judge(ctx context.Context, root string, moved selfReport) error {
	switch {
	case !disk.Within(root, path.Clean(moved.basePrefix)) || !disk.Within(root, path.Clean(moved.stdlib)):
		return fmt.Errorf("it does not find its own standard library, and falls back on `%s`", path.Dir(moved.stdlib))
	case !disk.Within(root, path.Clean(moved.hook)):
		return errors.New("it does not run the start-up hook")
	case len(moved.failures) == 0:
		return nil
	}
	original, err := runSelfCheck(ctx, im.layout.Python.Executable, probe.Environ(im.request.Host.Environ))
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
func (im *Image) stage(ctx context.Context, root string) error {
	l := im.layout
	libraries := path.Join(path.Dir(l.Interpreter), "../lib")
	for _, e := range im.Archive(Environment).entries {
		dir := path.Dir(e.Name)
		var err error
		switch {
		case disk.Within(l.Stdlib, e.Name) && !disk.Within(l.Stdlib+"/site-packages", e.Name) && !disk.Within(l.Stdlib+"/test", e.Name):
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
