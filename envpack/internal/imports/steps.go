package imports

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"sparkship/internal/environ"
	"sparkship/internal/proc"
	"sparkship/internal/statcache"
)

//go:embed steps.py
var stepsProgram string

// A Step imports a module, adds a directory to sys.path, or drops one.
type Step struct {
	Module, Dir, Dropped string
	// Late marks an import that need not run as the module loads.
	Late bool
	// At is Dir's index in sys.path, unless Last puts it behind the interpreter's own entries.
	At   int
	Last bool
	// UnknownLine is the line of an addition that cannot be worked out.
	UnknownLine int
}

// Reader reads the files of one job.
type Reader struct {
	Python  string
	Environ environ.Vars
	// Script is the job's main file, with its links resolved.
	Script string
	Dir    string
	Cache  statcache.Dir
}

// Steps returns what a module does as it loads, in order, and then the imports that it may make later. Python is
// started only for a module that speaks of sys.path, and only once for each version of it.
func (r Reader) Steps(ctx context.Context, module string) (steps []Step, err error) {
	if stat, _ := statcache.Of(module); !stat.IsRegular() { // A pipe can be read only once.
		return nil, nil
	}
	content, _ := os.ReadFile(module) // Spark, or packing, reports a file that cannot be read.
	source := string(content)
	if strings.Contains(source, "sys.path") || strings.Contains(source, "addsitedir") || strings.Contains(source, "sys import") {
		if steps, err = r.evaluate(ctx, module); err != nil {
			return nil, fmt.Errorf("reading how `%s` changes sys.path: %w", module, err)
		}
	} else {
		for line := range strings.Lines(strings.TrimPrefix(source, "\ufeff")) {
			if strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "from ") {
				steps = append(steps, importSteps(line, false)...)
			}
		}
	}
	return append(steps, importSteps(source, true)...), nil
}

func importSteps(source string, late bool) (steps []Step) {
	for _, name := range Modules(source) {
		steps = append(steps, Step{Module: name, Late: late})
	}
	return steps
}

func (r Reader) evaluate(ctx context.Context, module string) ([]Step, error) {
	key := append([]string{r.Python, r.Script, module, r.Dir}, r.Environ...)
	return statcache.Memo(r.Cache, key, func() ([]Step, statcache.Dependencies, error) {
		var reply struct {
			Steps []Step
			// Sought are the paths that the module's conditions looked for.
			Sought []string
		}
		const ignoreWorkingDir = "import sys; del sys.path[0]\n"
		output, err := proc.Output(ctx, r.Environ, r.Python, "-B", "-S", "-c", ignoreWorkingDir+stepsProgram, r.Script, module, r.Dir)
		if err == nil {
			err = json.Unmarshal(output, &reply)
		}
		return reply.Steps, statcache.Dependencies{Content: []string{module, r.Python}, Presence: reply.Sought}, err
	})
}
