package pyhook

import (
	_ "embed"
	"path/filepath"
	"strings"

	"sparkship/confgen"
)

//go:embed hook/main.py
var mainScript string

// MainScript writes the application file that runs a module, a function or a console script, and returns its path.
// name has passed confgen.ValidMain, so it is no Python syntax.
func MainScript(cacheDir, name string) (string, error) {
	file := confgen.MainFile(name)
	dir, err := install(cacheDir, map[string]string{file: strings.Replace(mainScript, "@NAME@", name, 1)})
	return filepath.Join(dir, file), err
}
