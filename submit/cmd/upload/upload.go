// Package upload is the command that publishes an image, and prints the settings with which another program can use it.
package upload

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/urfave/cli/v2"

	"sparkship/confgen"
	"sparkship/internal/hint"
	"sparkship/submit/flags"
	"sparkship/submit/flow"
	"sparkship/submit/job"
	"sparkship/submit/launch"
	"sparkship/submit/output"
	"sparkship/submit/publish"
)

// Command returns `sparkship upload`.
func Command(caller job.Caller) *cli.Command {
	format := &cli.StringFlag{Name: "format", Value: "properties", Usage: "print as `FORMAT`: properties, json or shell"}
	return &cli.Command{
		Name: "upload", Usage: "publish, then print the settings that Livy or a scheduler needs", ArgsUsage: "[SCRIPT]", Args: true,
		Flags:  flags.Cluster([]cli.Flag{format}, flags.Environment, flags.Job),
		Action: func(command *cli.Context) error { return upload(caller, command) },
	}
}

func upload(caller job.Caller, command *cli.Context) error {
	request, err := flags.Request(command, job.Request{Assume: assumeRemoteDriver, ExpectsCluster: true, NoFallback: true, StartsLater: true})
	if err != nil {
		return err
	}
	var show func(*confgen.Invocation, launch.Command) error
	switch format := command.String("format"); strings.ToLower(format) {
	case "properties":
		show = printProperties
	case "json":
		show = printJSON
	case "shell":
		show, request.NoFallback = printExports, false
		request.Assume = func(inv *confgen.Invocation) (*confgen.Invocation, error) {
			return assumeThisShell(inv, caller.Vars.Get("PYSPARK_SUBMIT_ARGS"))
		}
	default:
		return hint.Errorf("use `properties`, `json` or `shell`", "unknown format `%s`", format)
	}
	result, err := flow.Run(command.Context, caller, request)
	if err != nil {
		return err
	}
	if result.Job.DryRun {
		missing := slices.DeleteFunc(slices.Clone(result.Stored), func(s publish.Stored) bool { return s.Stored })
		caller.Console.Log.Info().Msgf("dry run: would upload %d of %d archives", len(missing), len(result.Stored))
	}
	return show(result.Job.Invocation, result.Command)
}

// assumeRemoteDriver takes YARN and cluster mode where the options do not say: a notebook names its master in its own code.
// Cluster mode is the safe guess. A driver on this host fails at once on its settings, while a driver on a node could
// find another Python at the path that client mode names.
func assumeRemoteDriver(inv *confgen.Invocation) (*confgen.Invocation, error) {
	assumed := inv.DefaultToYARN()
	if manager := assumed.Manager(); !assumed.DeployMode.FromJob() && (manager == confgen.YARN || manager == confgen.Kubernetes) {
		assumed.DeployMode = confgen.Value{Text: "cluster", Origin: "default"}
	}
	return assumed, nil
}

// assumeThisShell returns what a Python started from this shell would submit, so that the user's PYSPARK_SUBMIT_ARGS is
// kept. What an earlier `upload` added to that variable is replaced.
func assumeThisShell(inv *confgen.Invocation, submitArgs string) (*confgen.Invocation, error) {
	words, err := shellquote.Split(submitArgs)
	if at := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, confgen.MarkerKey+"=") }); at > 0 {
		words = words[:at-1]
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == confgen.Gateway })
	if err == nil {
		inv, err = inv.WithWords(slices.Concat(words, inv.Words)...)
	}
	if err == nil && inv.ClusterMode() {
		inv, err = inv.WithWords(append(inv.Words, "--deploy-mode", "client")...)
	}
	if err == nil && !inv.Master.FromJob() && inv.Manager() == confgen.Local { // A local job could not start the executors' Python.
		inv, err = inv.WithWords(append(inv.Words, "--master", "yarn")...)
	}
	if err != nil {
		return nil, hint.Errorf("mend or unset that variable", "cannot read PYSPARK_SUBMIT_ARGS: %w", err)
	}
	return inv, nil
}

func printProperties(inv *confgen.Invocation, c launch.Command) error {
	lines := []string{fmt.Sprintf("# For %s in %s mode.", inv.Manager(), inv.DeployMode.Text)}
	for _, property := range inv.Properties(c.Shipment) {
		lines = append(lines, confgen.FormatProperty(property))
	}
	return output.Lines(lines)
}

func printJSON(inv *confgen.Invocation, c launch.Command) error {
	conf := map[string]string{}
	for _, property := range inv.Properties(c.Shipment) {
		conf[property.Key] = property.Value
	}
	return output.JSON(map[string]any{"digest": c.Shipment.Digest, "conf": conf, "env": driverExports(c)})
}

func printExports(_ *confgen.Invocation, c launch.Command) error {
	exports := driverExports(c)
	exports["PYSPARK_SUBMIT_ARGS"] = output.Quote(c.Words...) + " " + confgen.Gateway
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(exports)) {
		lines = append(lines, "export "+name+"="+output.Quote(exports[name]))
	}
	return output.Lines(lines)
}

// driverExports are the variables for a Python on this host that builds its own SparkSession.
func driverExports(c launch.Command) map[string]string {
	exports := map[string]string{"PYSPARK_PYTHON": c.Shipment.Python, "PYSPARK_DRIVER_PYTHON": c.Shipment.LocalDriver}
	maps.Copy(exports, c.DriverVariables())
	return exports
}
