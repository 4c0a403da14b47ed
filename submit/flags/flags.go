// Package flags declares the flags that commands share, and turns them into a request for a job.
package flags

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"sparkship/confgen"
	"sparkship/internal/hint"
	"sparkship/submit/job"
	"sparkship/submit/settings"
)

// The groups of settings that a command may take.
var (
	// Environment chooses, builds and scans an environment.
	Environment = []string{"env", "pip", "python", "include", "exclude", "node-glibc", "uv", "poetry", "pdm", "pipenv", "pixi", "conda-lock", "conda", "refresh", "workers"}
	// Job adds to a job that some other program will submit.
	Job = []string{"data", "setenv", "share", "image"}

	storeSettings = []string{"store", "spark-submit"}
	baseSettings  = []string{"cache-dir", "dry-run", "log-level", "log-format"}
	// sparkOptions are the ones that commands take, to see the cluster as a job would.
	sparkOptions = []string{"master", "deploy-mode", "conf", "properties-file", "principal", "keytab", "proxy-user", "queue"}
)

// Switch returns a flag that takes no value.
func Switch(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// JSON returns the `--json` switch.
func JSON() cli.Flag { return Switch("json", "print JSON") }

func settingFlag(d settings.Definition, name string) cli.Flag {
	switch d.Kind {
	case settings.Switch:
		return Switch(name, d.Usage)
	case settings.Text:
		return &cli.StringFlag{Name: name, Usage: d.Usage}
	}
	return &cli.StringSliceFlag{Name: name, Usage: d.Usage, KeepSpace: true}
}

// Submit returns the `--ship-` flags. They serve help and completion only: a submit line never passes through cli.
func Submit() []cli.Flag {
	var flags []cli.Flag
	for _, d := range settings.Definitions {
		flags = append(flags, settingFlag(d, d.Flag()[len("--"):]))
	}
	return append(flags, &cli.StringFlag{
		Name: confgen.MainOption[len("--"):], Usage: "in the application file's place, run this `NAME`: a module, module:function or a console script",
	})
}

// Local adds to a command's own flags some groups of settings, and those of the cache and the log.
func Local(own []cli.Flag, groups ...[]string) []cli.Flag {
	flags, names := own, append(slices.Concat(groups...), baseSettings...)
	for _, d := range settings.Definitions {
		described := slices.ContainsFunc(own, func(flag cli.Flag) bool { return flag.Names()[0] == d.Name })
		if slices.Contains(names, d.Name) && !described {
			flags = append(flags, settingFlag(d, d.Name))
		}
	}
	return flags
}

// Cluster is Local, with the settings and Spark options that reach a store.
func Cluster(own []cli.Flag, groups ...[]string) []cli.Flag {
	flags := Local(own, append(groups, storeSettings)...)
	for _, name := range sparkOptions {
		d := settings.Definition{Kind: settings.Text, Usage: "the same `VALUE` as for spark-submit"}
		if name == "conf" {
			d.Kind = settings.List
		}
		flags = append(flags, settingFlag(d, name))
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

// WithJob returns the action of a command that needs only some steps of the flow. It gets the job that base and the flags ask for.
func WithJob(caller job.Caller, base job.Request, action func(*cli.Context, job.Job) error) cli.ActionFunc {
	return func(command *cli.Context) error {
		request, err := Request(command, base)
		if err != nil {
			return err
		}
		j, err := job.Resolve(command.Context, caller, request)
		if err != nil {
			return err
		}
		return action(command, j)
	}
}

// Request adds to a request what a command's flags and argument ask for.
func Request(command *cli.Context, request job.Request) (_ job.Request, err error) {
	request.Purpose = job.Command
	request.NoProject = !slices.ContainsFunc(command.Command.Flags, func(flag cli.Flag) bool { return flag.Names()[0] == "env" })
	for _, d := range settings.Definitions {
		for _, value := range given(command, d.Name) {
			request.Flags = append(request.Flags, confgen.Option{Name: d.Name, Value: value, HasValue: true})
		}
	}
	for _, name := range sparkOptions {
		for _, value := range given(command, name) {
			request.Words = append(request.Words, "--"+name, value)
		}
	}
	if !request.StartsProgram {
		request.Script, err = givenScript(command)
	}
	return request, err
}

// givenScript returns the one argument that a command may take, as an absolute path.
func givenScript(command *cli.Context) (string, error) {
	name, args := command.Command.Name, command.Args()
	fix := "see `sparkship help " + name + "`"
	switch {
	case !args.Present() || takesImages(command.Command):
		return "", nil
	case !command.Command.Args:
		return "", hint.Errorf(fix, "`%s` takes only options, but was given `%s`", name, args.First())
	case args.Len() > 1:
		return "", hint.Errorf(fix, "`%s` takes nothing after the script, but was given `%s`", name, args.Get(1))
	}
	if info, err := os.Stat(args.First()); err != nil || !info.Mode().IsRegular() || filepath.Ext(args.First()) != ".py" {
		return "", hint.Errorf("name a `.py` file of this host, and any environment with `--env`", "`%s` is not a Python script", args.First())
	}
	return filepath.Abs(args.First())
}
