// Package check is the step that stops a job which must fail before it waits in a queue, and warns of one that may.
package check

import (
	"context"

	"sparkship/confgen"
	"sparkship/envpack/host"
	"sparkship/submit/spark"
)

// A Job is what the check needs to know of a submit.
type Job struct {
	// Host is told of the warnings.
	Host       host.Host
	Invocation *confgen.Invocation
	// Script is "" unless the application is a file on this host.
	Script string
	// Python runs the chosen environment, which Environment names for messages. All are "" if there is none.
	Python, PythonVersion, Environment string
	// SparkHome and SparkVersion are zero if they are not known.
	SparkHome    string
	SparkVersion spark.Version
	// PythonPaths are the lists of directories that the site and `setenv` put on the job's import path.
	PythonPaths []string
	// Data holds the aliases of the job's `data`.
	Data []string
}

// Run returns an error only for a job that cannot work.
func Run(ctx context.Context, j Job) error {
	j.warnOfOtherPySpark()
	j.warnOfLocalArguments()
	if j.Python == "" {
		return nil
	}
	j.warnOfUnfitPython()
	return j.checkImports(ctx)
}
