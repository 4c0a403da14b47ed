package housekeeping

import (
	"github.com/urfave/cli/v2"

	"sparkship/hdfsupload"
	"sparkship/internal/hint"
	"sparkship/submit/flags"
	"sparkship/submit/job"
	"sparkship/submit/output"
)

// Pin returns `sparkship pin`.
func Pin(caller job.Caller) *cli.Command {
	return &cli.Command{
		Name: "pin", Usage: "keep images from gc for good", ArgsUsage: flags.Image + "...", Args: true,
		Flags:  flags.Cluster([]cli.Flag{flags.Switch("undo", "let gc remove them again")}),
		Action: flags.WithStore(caller, pin),
	}
}

func pin(command *cli.Context, j job.Job, store *hdfsupload.Store) error {
	if command.NArg() == 0 {
		return hint.Errorf("give a digest that `sparkship ls` shows, or the id of a YARN application", "`pin` needs an image")
	}
	verb := "pin"
	if command.Bool("undo") {
		verb = "unpin"
	}
	if j.DryRun {
		verb = "would " + verb
	} else {
		verb += "ned"
	}
	for _, name := range command.Args().Slice() {
		d, err := store.Pin(command.Context, name, !command.Bool("undo"))
		if err == nil {
			err = output.Lines([]string{verb + " " + d.String()})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
