package submit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/urfave/cli/v2"

	"sparkship/confgen"
	"sparkship/submit/console"
)

func (j *job) upload(ctx context.Context, command *cli.Context) error {
	format, known := map[string]func(plan) error{
		"properties": j.printProperties, "json": j.printSettingsJSON, "shell": j.printExports,
	}[strings.ToLower(command.String("format"))]
	if !known {
		return console.Problemf("use `properties`, `json` or `shell`", "unknown format `%s`", command.String("format"))
	}
	if strings.EqualFold(command.String("format"), "shell") {
		if err := j.adoptSubmitArgs(); err != nil {
			return err
		}
	} else {
		j.assumeCluster()
		j.assumeRemoteDriver()
		j.mustPublish = true
	}
	j.warnIfOnlyLocal()
	choice, err := j.mustChoose(ctx)
	if err != nil {
		return err
	}
	plan, err := j.ship(ctx, choice)
	if err != nil {
		return err
	}
	return format(plan)
}

// assumeRemoteDriver is the safe guess when the job's mode is not known. A driver on this host fails at once on the
// settings for cluster mode, but one on a node could find another Python at this host's path.
func (j *job) assumeRemoteDriver() {
	if manager := j.inv.Manager(); !j.inv.DeployMode.FromJob() && (manager == confgen.YARN || manager == confgen.Kubernetes) {
		j.inv.DeployMode = confgen.Value{Text: "cluster", Origin: "default"}
	}
}

// adoptSubmitArgs makes the job what a Python started from this shell would submit, so that the
// user's PYSPARK_SUBMIT_ARGS is kept. What an earlier `upload` added to it is replaced.
func (j *job) adoptSubmitArgs() error {
	words, err := shellquote.Split(j.vars.Get("PYSPARK_SUBMIT_ARGS"))
	if at := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, confgen.MarkerKey+"=") }); at > 0 {
		words = words[:at-1]
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == confgen.Gateway })
	if err == nil {
		err = j.become(slices.Concat(words, j.line.Words))
	}
	if err == nil && j.inv.ClusterMode() {
		err = j.become(append(j.line.Words, "--deploy-mode", "client"))
	}
	if err == nil && !j.inv.Master.FromJob() && !j.ships() { // A local job could not start the executors' Python.
		err = j.become(append(j.line.Words, "--master", "yarn"))
	}
	if err != nil {
		return console.Problemf("mend or unset that variable", "cannot read PYSPARK_SUBMIT_ARGS: %w", err)
	}
	return nil
}

func (j *job) printProperties(p plan) error {
	lines := []string{fmt.Sprintf("# For %s in %s mode.", j.inv.Manager(), j.inv.DeployMode.Text)}
	for _, property := range j.inv.Properties(p.shipment) {
		lines = append(lines, confgen.FormatProperty(property))
	}
	return printLines(lines)
}

func (j *job) printSettingsJSON(p plan) error {
	conf := map[string]string{}
	for _, property := range j.inv.Properties(p.shipment) {
		conf[property.Key] = property.Value
	}
	return printJSON(map[string]any{"digest": p.shipment.Digest, "conf": conf, "env": j.driverExports(p)})
}

func (j *job) printExports(p plan) error {
	exports := j.driverExports(p)
	exports["PYSPARK_SUBMIT_ARGS"] = quoteWords(append(p.words, confgen.Gateway))
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(exports)) {
		lines = append(lines, "export "+name+"="+quoteWords([]string{exports[name]}))
	}
	return printLines(lines)
}

// driverExports are the variables for a Python on this host that builds its own SparkSession.
func (j *job) driverExports(p plan) map[string]string {
	exports := map[string]string{"PYSPARK_PYTHON": p.shipment.Python, "PYSPARK_DRIVER_PYTHON": p.shipment.LocalDriver}
	maps.Copy(exports, p.exports)
	return exports
}
