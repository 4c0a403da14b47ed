package pyhook

import (
	_ "embed"
	"strings"

	"sparkship/confgen"
)

//go:embed hook/main.py
var mainScript string

// MainScript writes the application file that runs a module, a function or a console script, and returns its path.
// name has passed confgen.ValidMain, so it is no Python syntax.
func MainScript(cacheDir, name string) (string, error) {
	return Script(cacheDir, confgen.MainFile(name), strings.Replace(mainScript, "@NAME@", name, 1))
}
