package flags

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"sparkship/hdfsupload"
	"sparkship/submit/job"
	"sparkship/submit/storage"
)

// Image, in a command's ArgsUsage, says that its arguments name images and no script.
const Image = "IMAGE"

func takesImages(command *cli.Command) bool { return strings.Contains(command.ArgsUsage, Image) }

// WithStore returns the action of a command that works on the store which this host's jobs use.
func WithStore(caller job.Caller, action func(*cli.Context, job.Job, *hdfsupload.Store) error) cli.ActionFunc {
	return WithJob(caller, job.Request{Assume: job.AssumeSiteCluster, ExpectsCluster: true}, func(command *cli.Context, j job.Job) error {
		store, err := storage.Open(command.Context, j)
		if err != nil {
			return err
		}
		defer storage.Close(store)
		return action(command, j, store)
	})
}

// ImagesLast moves the images among a command's words behind its options, which cli reads only up to the first argument.
func ImagesLast(app *cli.App, words []string) []string {
	command := app.Command(words[0])
	if command == nil || !takesImages(command) {
		return words
	}
	takesValue := func(word string) bool {
		return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
			_, isSwitch := flag.(*cli.BoolFlag)
			return !isSwitch && slices.Contains(flag.Names(), strings.TrimLeft(word, "-"))
		})
	}
	options, images := []string{words[0]}, []string(nil)
	for i := 1; i < len(words); i++ {
		switch word := words[i]; {
		case !strings.HasPrefix(word, "-"):
			images = append(images, word)
		case !takesValue(word):
			options = append(options, word)
		case i+1 == len(words):
			return append(options, word) // cli says that the value is missing.
		default:
			options, i = append(options, word, words[i+1]), i+1
		}
	}
	return append(options, images...)
}
