package choose

import (
	"context"
	"fmt"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack/find"
	"sparkship/internal/hint"
	"sparkship/submit/console"
)

// ownChoice says how a line has chosen a Python that we do not ship, or returns "". found is what the rules would ship.
func (c Chooser) ownChoice(ctx context.Context, found Choice) string {
	if strings.HasPrefix(c.Invocation.Resource, "local:") {
		return "its `local:` script runs on the Python that is installed with it"
	}
	for _, prefix := range []string{"spark.executorEnv.", "spark.yarn.appMasterEnv."} {
		runtime := c.Invocation.Conf[prefix+"YARN_CONTAINER_RUNTIME_TYPE"]
		if runtime.FromJob() && runtime.Text != "default" && c.Invocation.Manager() == confgen.YARN {
			return "it runs on the Python of its container image"
		}
	}
	python, _ := c.usersPython(ctx)
	if python == "" || found.Rule == rulePysparkPython && c.canPack(ctx, found.Env) {
		return ""
	}
	return fmt.Sprintf("it sets PYSPARK_PYTHON to `%s`, which is no environment that sparkship can ship", python)
}

// usersPython returns PYSPARK_PYTHON, unless the site or sparkship itself has set that.
func (c Chooser) usersPython(ctx context.Context) (string, error) {
	python := c.Vars.Get("PYSPARK_PYTHON")
	if python == "" || python == NodePython {
		return "", nil
	}
	if c.Vars.Get("SPARK_ENV_LOADED") != "" { // bin/pyspark has run spark-env.sh, so the value may be the site's.
		site, err := c.Spark.SiteEnv(ctx, c.Vars.Without("SPARK_ENV_LOADED", "PYSPARK_PYTHON"))
		if err != nil || site.Get("PYSPARK_PYTHON") == python {
			return "", err
		}
	}
	return python, nil
}

// canPack is false for an environment that is broken, or whose Python is too old or is not CPython.
func (c Chooser) canPack(ctx context.Context, env *find.Env) bool {
	if env == nil {
		return false
	}
	h, err := c.Host()
	if err != nil {
		return true // The scan will report it.
	}
	return find.CanShip(ctx, h, env.Python)
}

// checkPythonHome refuses a PYTHONHOME for the nodes, with which a shipped Python would not find its own library.
func (c Chooser) checkPythonHome() error {
	for key, value := range c.Invocation.Conf {
		if strings.HasSuffix(key, "Env.PYTHONHOME") && value.Text != "" && c.Invocation.Ships() {
			return hint.Errorf("remove that property, or clear it with `--conf "+key+"=`",
				"the shipped Python cannot start on a node while `%s` is set", key)
		}
	}
	return nil
}

// Explain adds to an error which rule picked the environment, and the way out, if the user did not name it. So an old
// job that sparkship has stopped can be made to run again from the message alone.
func (c Choice) Explain(err error) error {
	if err == nil || !c.automatic || c.Rule == ruleNone {
		return err
	}
	fix := fmt.Sprintf("%s; rule %d picked the environment, because %s; "+
		"`--ship-disable` leaves the job to plain Spark (see the guide to environments)",
		console.Fix(err), c.Rule, c.Reason)
	return hint.With(err, strings.TrimPrefix(fix, "; "))
}
