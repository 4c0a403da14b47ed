package unpack

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"sparkship/internal/lazy"
)

const longestFlattenedLink = 255

var interpreterName = lazy.Regexp(`^bin/python3(\.\d+)?$`)

// RepairEnvironment gives the Python environment in dir back what zip tools lose: links that were stored as
// small files or left out, and the permission to run programs.
func RepairEnvironment(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	var files []string
	hasLinks, hasPrograms := false, false
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hasLinks = hasLinks || entry.Type() == fs.ModeSymlink
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, name)
			hasPrograms = hasPrograms || info.Mode()&0o100 != 0 && info.Size() > longestFlattenedLink
		}
		return nil
	})
	for _, name := range files {
		inBin := slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(part string) bool {
			return part == "bin" || part == "sbin" || part == "libexec"
		})
		if !hasPrograms && inBin {
			err = errors.Join(err, root.Chmod(name, 0o755))
		}
		if !hasLinks && (inBin || strings.Contains(path.Base(name), ".so") || name == "lib64" || path.Dir(name) == "ssl") {
			err = errors.Join(err, restoreLinks(root, name))
		}
	}
	return errors.Join(err, linkInterpreter(root))
}

// restoreLinks turns name back into a link if it holds a link's target, and gives a library the name that programs ask for.
func restoreLinks(root *os.Root, name string) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	head, err := io.ReadAll(io.LimitReader(file, longestFlattenedLink+1))
	if err != nil {
		return err
	}
	if target := string(head); len(head) > 0 && len(head) <= longestFlattenedLink && !bytes.ContainsAny(head, "\x00\n") {
		_, err := root.Lstat(path.Join(path.Dir(name), target))
		if err == nil && target != path.Base(name) || path.IsAbs(target) && strings.HasPrefix(name, "bin/python") {
			return errors.Join(root.Remove(name), root.Symlink(target, name))
		}
	}
	if library, err := elf.NewFile(file); err == nil && path.Dir(name) == "lib" {
		if names, _ := library.DynString(elf.DT_SONAME); len(names) == 1 {
			return linkUnlessThere(root, path.Base(name), path.Join("lib", path.Base(names[0])))
		}
	}
	return nil
}

func linkInterpreter(root *os.Root) error {
	programs, _ := fs.Glob(root.FS(), "bin/python3*")
	for _, program := range slices.Backward(programs) {
		if interpreterName().MatchString(program) {
			return errors.Join(linkUnlessThere(root, path.Base(program), "bin/python"), linkUnlessThere(root, path.Base(program), "bin/python3"))
		}
	}
	return nil
}

func linkUnlessThere(root *os.Root, target, name string) error {
	if err := root.Symlink(target, name); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
