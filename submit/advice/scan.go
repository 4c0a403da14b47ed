package advice

import "sparkship/envpack/fault"

var scanFixes = map[fault.Kind]string{
	fault.NotAnEnvironment:    "give `--ship-env` the directory of a venv or a conda environment, or a Python interpreter",
	fault.NotData:             "give `--ship-data` a directory that holds only the job's data",
	fault.BadGlob:             "close its brackets, or put a backslash before a literal `[` or `{`",
	fault.TooMuch:             "leave out what the job does not need with `--ship-exclude`",
	fault.TooMuchCode:         "leave data out with `--ship-exclude`, and send what the job needs of it with `--ship-data`",
	fault.Immovable:           "rebuild it, or leave it out with `--ship-exclude`",
	fault.InterpreterExcluded: "narrow `--ship-exclude`",
	fault.BrokenByMove:        "check that `--ship-exclude` leaves Python's own files in, or build the environment on a conda-forge Python",
	fault.CacheCannotRun:      "choose another `--ship-cache-dir`",
	fault.GlibcTooNew: "build the environment on a conda-forge Python with `libstdcxx`, which run on glibc 2.17, " +
		"or leave out files that the job does not load with `--ship-exclude`",
	fault.VariableWithheld: "pass it with `--ship-setenv` if the job needs it",
	fault.LargeFileLeft:    "send it with `--ship-data`",
	fault.SecretLeft:       "if the job needs it, pass it with `--files` and open it by its bare name",
}
