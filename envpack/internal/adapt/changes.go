package adapt

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"sparkship/internal/disk"
)

// changes gathers what is to be done to a tree's files, so that each is copied once.
type changes struct {
	dir   string
	steps map[string][]func(*os.File) error
}

func newChanges(dir string) *changes {
	return &changes{dir, map[string][]func(*os.File) error{}}
}

// patch passes over a file that is not there, since the self-check assembles only a part of the tree.
func (c *changes) patch(name string, step func(*os.File) error) {
	if c.steps[name] != nil || disk.Exists(filepath.Join(c.dir, name)) {
		c.steps[name] = append(c.steps[name], step)
	}
}

func (c *changes) rewrite(name string, change func([]byte) []byte) {
	c.patch(name, func(file *os.File) error {
		text, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<62))
		if err != nil {
			return err
		}
		text = change(text)
		_, err = file.WriteAt(text, 0)
		return errors.Join(err, file.Truncate(int64(len(text))))
	})
}

func (c *changes) apply() error {
	for name := range c.steps {
		if err := dropBytecode(filepath.Join(c.dir, name)); err != nil {
			return fmt.Errorf("adapting `%s` to this node: %w", name, err)
		}
	}
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for name, steps := range c.steps {
		group.Go(func() error {
			if err := change(filepath.Join(c.dir, name), steps); err != nil {
				return fmt.Errorf("adapting `%s` to this node: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// dropBytecode keeps Python from caching a module that names this container in a layer, which other containers read.
func dropBytecode(path string) error {
	module, ok := strings.CutSuffix(filepath.Base(path), ".py")
	cache := filepath.Join(filepath.Dir(path), "__pycache__")
	if !ok || !disk.Exists(cache) {
		return nil
	}
	entries, err := os.ReadDir(cache)
	layer, notLink := os.Readlink(cache)
	if notLink == nil {
		err = errors.Join(err, os.Remove(cache), os.Mkdir(cache, 0o755))
	}
	for _, entry := range entries {
		switch stale, place := strings.HasPrefix(entry.Name(), module+"."), filepath.Join(cache, entry.Name()); {
		case notLink == nil && !stale:
			err = errors.Join(err, os.Symlink(filepath.Join(layer, entry.Name()), place))
		case notLink != nil && stale:
			err = errors.Join(err, os.Remove(place))
		}
	}
	return err
}

func change(path string, steps []func(*os.File) error) error {
	file, err := openOwn(path)
	if err != nil {
		return err
	}
	for _, step := range steps {
		if err == nil {
			err = step(file)
		}
	}
	return errors.Join(err, file.Close())
}

// openOwn opens a file for writing, after putting a copy in its place if it is a layer's.
func openOwn(path string) (*os.File, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() && info.Sys().(*syscall.Stat_t).Nlink == 1 {
		if err := os.Chmod(path, info.Mode()|0o200); err != nil {
			return nil, err
		}
		return os.OpenFile(path, os.O_RDWR, 0)
	}
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if info, err = source.Stat(); err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o200)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(file, source); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
