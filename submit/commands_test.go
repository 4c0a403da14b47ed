package submit

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"sparkship/submit/job"
)

// A command that commandNames lacks would be handed to Spark as an application.
func TestCommandNamesListsEveryCommand(t *testing.T) {
	app := newApp(job.Caller{})
	app.Setup() // This adds `help`.
	var names []string
	for _, command := range app.Commands {
		names = append(names, command.Name)
	}
	if diff := cmp.Diff(names, commandNames); diff != "" {
		t.Errorf("(-commands +names)\n%s", diff)
	}
}
