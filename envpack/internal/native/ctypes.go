package native

import (
	"bytes"
	_ "embed"
	"io"
	"path"

	"sparkship/envpack/internal/tree"
)

//go:embed libraries.py
var librariesModule string

// TeachCtypes makes the ctypes of a standard library look among the bundled libraries. Unlike a hook, a line at the end
// of its modules costs nothing until they are imported.
func (l *Linker) TeachCtypes(stdlib string) {
	l.env.PutText(path.Join(stdlib, "_sparkship_libraries.py"), librariesModule)
	for name, line := range map[string]string{
		"ctypes/util.py":     "\nfind_library = __import__('_sparkship_libraries').finder(find_library)\n",
		"ctypes/__init__.py": "\n_dlopen = __import__('_sparkship_libraries').opener(_dlopen)\n",
	} {
		if e := l.env.Get(path.Join(stdlib, name)); e != nil && e.Kind == tree.File {
			e.Edit = &tree.Edit{Key: line, Apply: func(source *io.SectionReader) (io.Reader, error) {
				text, err := io.ReadAll(source)
				return bytes.NewReader(append(bytes.TrimSuffix(text, []byte(line)), line...)), err
			}}
		}
	}
}
