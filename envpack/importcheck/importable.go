package importcheck

import (
	"context"
	_ "embed"
	"strings"

	"sparkship/envpack/host"
	"sparkship/envpack/internal/probe"
	"sparkship/internal/proc"
	"sparkship/internal/statcache"
)

//go:embed importable.py
var importableProgram string

// importable asks the interpreter for what no directory shows: its built-in modules, and those among names that an
// import hook serves. The packages above a dotted name get imported, so they must be ones with no code.
func importable(ctx context.Context, h host.Host, python probe.Interpreter, names []string) ([]string, error) {
	vars := probe.Environ(h.Environ)
	key := []string{python.Executable, strings.Join(vars, "\x00"), strings.Join(names, " ")}
	return statcache.Memo(h.ScanCache("importable"), key, func() ([]string, statcache.Dependencies, error) {
		output, err := proc.Output(ctx, vars, python.Executable, append([]string{"-B", "-c", importableProgram}, names...)...)
		return strings.Fields(string(output)), statcache.Dependencies{Content: append([]string{python.Executable}, python.Sites...)}, err
	})
}
