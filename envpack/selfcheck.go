package envpack

import (
	"cmp"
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
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/digest"
	"sparkship/internal/disk"
	"sparkship/internal/proc"
	"sparkship/internal/statcache"
)

//go:embed selfcheck.py
var selfCheckScript string

// selfCheckIfNew spares an image that differs from a checked one only in what the check does not touch, such as a package.
func (im *Image) selfCheckIfNew(ctx context.Context) error {
	key := []string{digest.Digest(tree.Digest(im.touchedByStart())).String()}
	for _, layer := range im.Manifest.Layers {
		if layer.Kind == Launcher {
			key = append(key, layer.Digest.String())
		}
	}
	passed := im.request.Host.ScanCache("checks").File(key...)
	if disk.Exists(passed) && !im.request.Host.Refresh {
		return nil
	}
	statcache.Trim(filepath.Dir(passed))
	err := im.SelfCheck(ctx)
	if err == nil {
		_ = statcache.WriteFile(passed) // At worst it runs again.
	}
	return err
}

// SelfCheck assembles the interpreter at another path, and starts it with an empty environment. It confirms that it finds
// its own standard library, runs the start-up hook, and loads the native modules that the original loads.
func (im *Image) SelfCheck(ctx context.Context) error {
	im.request.Host.Log.Debug().Strs("names", im.layout.Variables).Msg("activation variables that travel")

	var obstacle error
	for _, parent := range []string{im.request.Host.ScanCache("checks").Path, cmp.Or(im.request.Host.Environ.Get("TMPDIR"), "/tmp")} {
		ran, err := im.checkUnder(ctx, parent)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case ran && err != nil:
			return fault.New(fault.BrokenByMove, "`%s` does not work once it is moved: %w", im.Env.Python, err)
		case ran:
			return nil
		}
		obstacle = cmp.Or(obstacle, err)
	}
	im.request.Host.Warning(fault.New(fault.CacheCannotRun, "cannot check the moved interpreter: %w", obstacle))
	return nil
}

// checkUnder has not run if parent is full or broken, or lets no program start.
func (im *Image) checkUnder(ctx context.Context, parent string) (ran bool, err error) {
	_ = os.MkdirAll(parent, 0o700) // The next step tells.
	dir, err := os.MkdirTemp(parent, "sparkship moved ")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	dir = disk.Resolved(dir)
	if err := im.stage(ctx, dir); err != nil {
		_, fromDisk := errors.AsType[syscall.Errno](err)
		return !fromDisk, err
	}
	root := filepath.Join(dir, EnvAlias)
	moved, err := runSelfCheck(ctx, filepath.Join(root, "bin", "python"), nil)
	if err != nil {
		return !errors.Is(err, fs.ErrPermission), err
	}
	return true, im.judge(ctx, root, moved)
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
