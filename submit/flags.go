package submit

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"sparkship/confgen"
	"sparkship/submit/console"
	"sparkship/submit/settings"
)

var (
	envSettings   = []string{"env", "pip", "python", "exclude", "node-glibc", "uv", "poetry", "conda", "refresh", "workers"}
	jobSettings   = []string{"data", "setenv", "share"}
	storeSettings = []string{"store", "spark-submit"}
	baseSettings  = []string{"cache-dir", "log-level", "log-format"}
	// sparkOptions are the ones that commands take, to see the cluster as a job would.
	sparkOptions = []string{"master", "deploy-mode", "conf", "properties-file", "principal", "keytab", "proxy-user", "queue"}
)

func settingFlag(d settings.Definition, name string) cli.Flag {
	switch d.Kind {
	case settings.Switch:
		return &cli.BoolFlag{Name: name, Usage: d.Usage, DisableDefaultText: true}
	case settings.Text:
		return &cli.StringFlag{Name: name, Usage: d.Usage}
	}
	return &cli.StringSliceFlag{Name: name, Usage: d.Usage, KeepSpace: true}
}

// submitFlags serve help and completion only: a submit line never passes through cli.
func submitFlags() []cli.Flag {
	var flags []cli.Flag
	for _, d := range settings.Definitions {
		flags = append(flags, settingFlag(d, d.Flag()[len("--"):]))
	}
	return flags
}

func settingFlags(groups ...[]string) []cli.Flag {
	var flags []cli.Flag
	for _, d := range settings.Definitions {
		if slices.Contains(slices.Concat(groups...), d.Name) {
			flags = append(flags, settingFlag(d, d.Name))
		}
	}
	return flags
}

// clusterFlags adds to a command's own flags the settings and Spark options that reach a store.
func clusterFlags(own []cli.Flag, groups ...[]string) []cli.Flag {
	flags := append(own, settingFlags(append(groups, storeSettings, baseSettings)...)...)
	for _, name := range sparkOptions {
		usage := "the same `VALUE` as for spark-submit"
		if name == "conf" {
			flags = append(flags, &cli.StringSliceFlag{Name: name, Usage: usage, KeepSpace: true})
		} else {
			flags = append(flags, &cli.StringFlag{Name: name, Usage: usage})
		}
	}
	return flags
}

func given(command *cli.Context, name string) []string {
	if !command.IsSet(name) {
		return nil
	}
	switch value := command.Value(name).(type) {
	case bool:
		return []string{strconv.FormatBool(value)}
	case string:
		return []string{value}
	}
	return command.StringSlice(name)
}

func givenSettings(command *cli.Context) []confgen.Option {
	var options []confgen.Option
	for _, d := range settings.Definitions {
		for _, value := range given(command, d.Name) {
			options = append(options, confgen.Option{Name: d.Name, Value: value, HasValue: true})
		}
	}
	return options
}

func givenSparkOptions(command *cli.Context) []string {
	var words []string
	for _, name := range sparkOptions {
		for _, value := range given(command, name) {
			words = append(words, "--"+name, value)
		}
	}
	return words
}

// givenScript returns the one argument that a command may take, as an absolute path.
func givenScript(command *cli.Context) (string, error) {
	name, args := command.Command.Name, command.Args()
	hint := "see `sparkship help " + name + "`"
	switch {
	case !args.Present():
		return "", nil
	case !command.Command.Args:
		return "", console.Problemf(hint, "`%s` takes only options, but was given `%s`", name, args.First())
	case args.Len() > 1:
		return "", console.Problemf(hint, "`%s` takes nothing after the script, but was given `%s`", name, args.Get(1))
	}
	if info, err := os.Stat(args.First()); err != nil || !info.Mode().IsRegular() || filepath.Ext(args.First()) != ".py" {
		return "", console.Problemf("name a `.py` file of this host, and any environment with `--env`", "`%s` is not a Python script", args.First())
	}
	return filepath.Abs(args.First())
}

// withJob gives a command a job made of its flags. Where none of them says otherwise, that job
// is for the site's cluster.
func (c *caller) withJob(action func(*job, context.Context, *cli.Context) error) cli.ActionFunc {
	return func(command *cli.Context) (err error) {
		j := &job{caller: c, layers: settings.Layers{Flags: givenSettings(command), FlagPrefix: "--", Vars: c.vars}}
		if j.laterScript, err = givenScript(command); err != nil {
			return err
		}
		if j.line, err = confgen.Parse(givenSparkOptions(command), confgen.Grammar{}); err != nil {
			return console.Problemf("write `--conf KEY=VALUE`", "%w", err)
		}
		j.findSpark(j.line.Words)
		if j.site, err = j.spark.SiteEnv(command.Context, j.spark.Vars); err != nil {
			return err
		}
		if j.inv, err = confgen.Resolve(j.line, j.host(j.site)); err != nil {
			return console.Problemf("mend or remove that file, which Spark reads too", "cannot read Spark's properties: %w", err)
		}
		j.layers.Conf = j.inv.Conf
		if err := j.readSettings(); err != nil {
			return err
		}
		defer j.closeStore()
		return action(j, command.Context, command)
	}
}

// assumeCluster takes YARN for the master if none is given and the site's is local: a notebook
// names its master in its own code.
func (j *job) assumeCluster() {
	if !j.inv.Master.FromJob() && !j.ships() {
		j.inv.Master = confgen.Value{Text: "yarn", Origin: "default"}
	}
}
