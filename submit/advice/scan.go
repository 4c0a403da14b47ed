package advice

import "sparkship/envpack/fault"

var scanFixes = map[fault.Kind]string{
	fault.NotAnEnvironment:    "give `--ship-env` the directory of a venv or a conda environment, or a Python interpreter",
	fault.NotData:             "give `--ship-data` a directory that holds only the job's data",
	fault.FileNeedsLauncher:   "name an environment with `--ship-env`, give `--ship-data` a directory that holds the file, or send it with Spark's `--files`",
	fault.BadGlob:             "close its brackets, or put a backslash before a literal `[` or `{`",
	fault.TooMuch:             "leave out what the job does not need with `--ship-exclude`",
	fault.ProjectTooLarge:     "for all of it to travel, have git ignore its data, or leave that out with `--ship-exclude`",
	fault.Immovable:           "rebuild it, or leave it out with `--ship-exclude`",
	fault.InterpreterExcluded: "narrow `--ship-exclude`",
	fault.BrokenByMove:        "check that `--ship-exclude` leaves Python's own files in, or build the environment on a conda-forge Python",
	fault.CacheCannotRun:      "choose another `--ship-cache-dir`",
	fault.GlibcTooNew: "build the environment on a conda-forge Python with `libstdcxx`, which run on glibc 2.17, " +
		"or leave out files that the job does not load with `--ship-exclude`",
	fault.VariableWithheld: "pass it with `--ship-setenv` if the job needs it",
	fault.CredentialInData: "leave each out, as with `--ship-exclude {subject}`, or send it with `--ship-include`",
}

// LeftBehind is the fix for a job that reads a file which stayed behind.
const LeftBehind = "submit with `--ship-include {path}` to send it, or with `--ship-exclude {path}` if the job can do without it"
