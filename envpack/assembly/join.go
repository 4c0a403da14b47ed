package assembly

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"sparkship/internal/hint"
)

// A joiner makes one tree of several layers. Its directories are real ones, since os.walk does not follow a link and
// `..` must stay in the tree.
type joiner struct {
	tree     string
	programs map[string]bool

	mutex sync.Mutex
	// bytecode maps each `__pycache__` to the layers that have it.
	bytecode map[string][]*source
}

// A source is a layer as it lies on the node.
type source struct {
	Layer
	dir string
	// symbolic is set once a hard link has failed: the layer lies on another disk, or belongs to another user.
	symbolic bool
	files    int
}

// join makes tree anew.
func join(container, tree string, layers []Layer, programs []string) error {
	if err := errors.Join(os.RemoveAll(tree), os.Mkdir(tree, 0o755)); err != nil {
		return err
	}
	j := &joiner{tree: tree, programs: map[string]bool{}, bytecode: map[string][]*source{}}
	for _, name := range programs {
		j.programs[name] = true
	}
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for _, layer := range layers {
		group.Go(func() error { return j.addLayer(container, layer) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return j.addBytecode()
}

func (j *joiner) addLayer(container string, layer Layer) error {
	dir, err := filepath.EvalSymlinks(filepath.Join(container, layer.Alias))
	if err != nil {
		return err
	}
	s := &source{Layer: layer, dir: dir}
	if err := j.addDir(s, ""); err != nil || s.files >= s.Files {
		return err
	}
	return hint.Errorf("something has cleaned this node's cache; ask its administrator to remove that directory",
		"the %s layer `%s` has only %d of its %d files in `%s`", s.Kind, s.Alias, s.files, s.Files, dir)
}

func (j *joiner) addDir(s *source, dir string) error {
	to := filepath.Join(j.tree, dir)
	if err := os.Mkdir(to, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// Open directories spare the kernel two long paths for each link.
	from, err := os.Open(filepath.Join(s.dir, dir))
	if err != nil {
		return err
	}
	defer from.Close()
	into, err := os.Open(to)
	if err != nil {
		return err
	}
	defer into.Close()
	entries, err := from.ReadDir(-1)
	for _, entry := range entries {
		if err != nil {
			break
		}
		switch name := path.Join(dir, entry.Name()); {
		case entry.IsDir() && entry.Name() == "__pycache__" && s.Kind == Environment:
			j.mutex.Lock()
			j.bytecode[name] = append(j.bytecode[name], s)
			j.mutex.Unlock()
		case entry.IsDir():
			err = j.addDir(s, name)
		default:
			s.files++
			err = j.addFile(s, name, entry, from, into)
		}
	}
	return err
}

func (j *joiner) addFile(s *source, name string, entry fs.DirEntry, from, into *os.File) error {
	base := entry.Name()
	original, place := from.Name()+"/"+base, into.Name()+"/"+base
	if entry.Type() == fs.ModeSymlink {
		target, err := os.Readlink(original)
		if err != nil {
			return err
		}
		return os.Symlink(target, place)
	}
	if s.Kind != Code && !s.symbolic {
		if unix.Linkat(int(from.Fd()), base, int(into.Fd()), base, 0) == nil {
			return nil
		}
		s.symbolic = true
	}
	// The job may write to its code. A program finds its libraries from its real place, so it cannot be a symbolic link.
	switch isProgram := j.programs[asInJSON(name)]; {
	case isProgram:
		return copyFile(original, place, 0o755)
	case s.Kind == Code:
		return copyFile(original, place, 0o644)
	}
	if err := unix.Symlinkat(original, int(into.Fd()), base); err != nil {
		return &fs.PathError{Op: "link", Path: place, Err: err}
	}
	return nil
}

// asInJSON replaces each byte that is not UTF-8.
func asInJSON(name string) string { return string([]rune(name)) }

// addBytecode links each `__pycache__` whole where it can, which saves a third of all links. Nothing walks through one.
func (j *joiner) addBytecode() error {
	for name, sources := range j.bytecode {
		if len(sources) == 1 {
			if err := os.Symlink(filepath.Join(sources[0].dir, name), filepath.Join(j.tree, name)); err != nil {
				return err
			}
			continue
		}
		for _, s := range sources {
			if err := j.addDir(s, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyFile keeps the time, by which Python knows that a module's bytecode is current.
func copyFile(from, to string, mode fs.FileMode) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, original)
	return errors.Join(err, file.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}
