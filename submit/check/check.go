// Package check is the step that stops a job which must fail before it waits in a queue, and warns of one that may.
package check

import (
	"context"

	"sparkship/envpack"
	"sparkship/submit/choose"
	"sparkship/submit/job"
)

// Check returns an error only for a job that cannot work. A command is not checked: whoever submits with its result
// may add modules.
func Check(ctx context.Context, j job.Job, choice choose.Choice, image *envpack.Image) error {
	if j.Settings.SkipCheck || j.Purpose == job.Command {
		return nil
	}
	for _, warning := range []error{otherPySpark(j, choice), pathsOfThisHost(j)} {
		if warning != nil {
			j.Console.Warn(warning)
		}
	}
	script, local := j.LocalScript()
	if !local && !j.Line.HasMain || image.Env == nil {
		return nil
	}
	return checkImports(ctx, j, choice, image, script)
}
