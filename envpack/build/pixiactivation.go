package build

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"sparkship/envpack/build/pyproject"
)

// pixiActivations lists the `[activation]` tables that hold for an environment on this host, the weakest first.
func pixiActivations(settings pyproject.Table, environment string) (tables []pyproject.Table) {
	var features []pyproject.Table
	for _, name := range append(settings.Strings("environments", environment), settings.Strings("environments", environment, "features")...) {
		features = append(features, settings.Tables("feature", name)...)
	}
	if settings.Get("environments", environment, "no-default-feature") != true {
		features = append(features, settings)
	}
	for _, feature := range slices.Backward(features) {
		tables = append(tables, feature.Tables("activation")...)
		for _, target := range []string{"unix", "linux", condaPlatform()} {
			tables = append(tables, feature.Tables("target", target, "activation")...)
		}
	}
	return tables
}

// writePixiActivation turns what `pixi run` would do first into one of the environment's own activation scripts, whose
// effect travels with it.
func writePixiActivation(prefix string, project pyproject.Project, tables []pyproject.Table) error {
	if len(tables) == 0 {
		return nil
	}
	var scripts, variables strings.Builder
	for _, table := range tables {
		for _, script := range table.Strings("scripts") {
			fmt.Fprintln(&scripts, shellquote.Join(".", project.Absolute(script)))
		}
		env, _ := table.Get("env").(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(env)) { // between double quotes, since pixi lets a value name another variable
			fmt.Fprintf(&variables, "export %s=\"%s\"\n", shellquote.Join(name), strings.ReplaceAll(fmt.Sprint(env[name]), `"`, `\"`))
		}
	}
	dir := filepath.Join(prefix, "etc", "conda", "activate.d")
	text := "PIXI_PROJECT_ROOT=" + shellquote.Join(project.Dir) + "\n" + scripts.String() + variables.String()
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "zz-pixi-manifest.sh"), []byte(text), 0o600))
}
