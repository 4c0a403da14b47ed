package submit

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"sparkship/confgen"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/submit/cmd/doctor"
	"sparkship/submit/cmd/explain"
	"sparkship/submit/cmd/housekeeping"
	"sparkship/submit/cmd/install"
	"sparkship/submit/cmd/pack"
	"sparkship/submit/cmd/run"
	"sparkship/submit/cmd/show"
	"sparkship/submit/cmd/upload"
	"sparkship/submit/flags"
	"sparkship/submit/job"
	"sparkship/submit/settings"
	"sparkship/submit/shelldocs"
)

// The Makefile sets these.
var version, commit = "0.2.0", ""

const description = `Put sparkship on PATH as spark-submit, and submit as before. It finds the job's Python
environment, uploads it once under a hash of its content, adds the flags that make Spark
use it, and replaces itself with the real spark-submit.

Every setting has three spellings, strongest first: --ship-NAME, --conf spark.sparkship.NAME=,
and SPARKSHIP_NAME. Weaker are the job's properties file, [tool.sparkship] in pyproject.toml,
and last spark-defaults.conf.

Exit codes: 125 is sparkship's own failure; 126 and 127 mean that the real program cannot be
run or found; all others are Spark's.`

func newApp(caller job.Caller) *cli.App {
	app := &cli.App{
		Name: "sparkship", Usage: "a spark-submit that ships the job's Python environment", Version: fullVersion(),
		UsageText:   "sparkship [SPARK OPTIONS] [--ship-NAME VALUE] job.py [ARGUMENTS]\nsparkship COMMAND [OPTIONS]",
		Description: description, DisableSliceFlagSeparator: true,
		ExitErrHandler: func(*cli.Context, error) {}, // Main reports errors.
	}
	app.Commands = []*cli.Command{
		{
			Name: "submit", Usage: "run a submit line: alias spark-submit='sparkship submit'",
			UsageText: "sparkship submit [SPARK OPTIONS] [--ship-NAME VALUE] job.py [ARGUMENTS]", Flags: flags.Submit(), HideHelp: true,
		},
		run.Command(caller), explain.Command(caller), pack.Command(caller), upload.Command(caller),
		housekeeping.List(caller), show.Command(caller), housekeeping.Pin(caller), housekeeping.Collect(caller),
		doctor.Command(caller), install.Command(caller),
		{
			Name: "completion", Usage: "print the completion script for a shell", ArgsUsage: "bash|zsh", Args: true,
			Action: func(command *cli.Context) error {
				return shelldocs.Completion(command.App.Writer, app, command.Args().First())
			},
		}, {
			Name: "man", Usage: "print the manual page",
			Action: func(command *cli.Context) error { return shelldocs.Man(command.App.Writer, app) },
		},
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
	}
	return app
}

var commandNames = []string{"submit", "run", "explain", "pack", "upload", "ls", "show", "pin", "gc", "doctor", "install", "completion", "man", "help"}

// isCommandLine tells a command from a submit line, without the cost of building the commands.
func isCommandLine(words []string) bool {
	if len(words) == 1 && slices.Contains([]string{"--help", "-h", "--version"}, words[0]) {
		return true
	}
	return len(words) > 0 && slices.Contains(commandNames, words[0])
}

// checkMisspeltCommand refuses a first word that is nearly a command, and that Spark could only take for a missing jar.
func checkMisspeltCommand(word string) error {
	const likelySlip = 3
	nearest, edits := settings.Nearest(word, commandNames)
	if disk.Exists(word) || strings.ContainsAny(word, "-./:") || edits > likelySlip {
		return nil
	}
	return hint.Errorf("did you mean `sparkship "+nearest+"`? `sparkship help` lists them all", "unknown command `%s`", word)
}

// asCommandFlags lets a command take `--ship-NAME` too, since hints spell settings that way.
func asCommandFlags(words []string) []string {
	if words[0] == "explain" {
		return words
	}
	plain := slices.Clone(words)
	for i := 1; i < len(plain); i++ {
		if name, ours := strings.CutPrefix(plain[i], confgen.ShipPrefix); ours {
			plain[i] = "--" + name
		}
		if words[0] != "run" {
			continue
		}
		// The words of the program that `run` starts are its own.
		if name := strings.TrimLeft(plain[i], "-"); name == "" || name == plain[i] {
			break
		} else if !strings.Contains(name, "=") && settings.Arity(name) != confgen.Switch {
			i++
		}
	}
	return plain
}

func usageError(command *cli.Context, err error, _ bool) error {
	name := command.Command.Name
	if flag, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); unknown {
		var names []string
		for _, known := range command.Command.Flags {
			names = append(names, known.Names()[0])
		}
		fix := "`sparkship help " + name + "` lists them all"
		if nearest, edits := settings.Nearest(flag, names); edits < len(flag) {
			fix = "did you mean `--" + nearest + "`? " + fix
		}
		return hint.Errorf(fix, "`%s` has no option `--%s`", name, flag)
	}
	return hint.With(err, "see `sparkship help "+name+"`")
}

func fullVersion() string {
	revision := commit
	if info, ok := debug.ReadBuildInfo(); ok && revision == "" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				revision = setting.Value
			}
		}
	}
	return fmt.Sprintf("%s (commit %.12s)", version, cmp.Or(revision, "unknown"))
}
