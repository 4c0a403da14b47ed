package advice

import "sparkship/envpack/fault"

var buildFixes = map[fault.Kind]string{
	fault.NotASource:          "give `--ship-env` an environment, a requirements file, a project, a lock, an `environment.yml`, a pex or a packed archive",
	fault.NoEnvironmentInside: "ship an archive of modules with Spark's `--py-files`, and one of data with `--ship-data`",
	fault.VenvWithoutBase:     "install that Python on this host, or pack the environment with `sparkship pack`, which includes the interpreter",
	fault.DataMissing:         "give `--ship-data` a directory or an archive on this host",
	fault.NothingToInstall:    "name a package, as in `--ship-pip pandas==2.2.3`",
	fault.InstallsElsewhere:   "leave it out: sparkship installs into an environment of its own, and `--ship-python` chooses the interpreter",
	fault.PythonUnused:        "leave out `--ship-python`, or choose another environment for `--ship-pip` to install on",
	fault.NoFittingPython: "install one (`uv python install VERSION`, `pyenv install VERSION` or `conda create -p DIR python=VERSION`), " +
		"and put it on PATH or name it with `--ship-python`",
	fault.NotAPython:          "give `--ship-python` an interpreter's path, or a version such as `3.11`",
	fault.NoPip:               "install pip for it (the package `python3-pip`), or install uv and put it on PATH or name it with `--ship-uv`",
	fault.NoConda:             "install one (Miniforge has conda and mamba), and put it on PATH or name it with `--ship-conda`",
	fault.InstallerMissing:    "install it, and put it on PATH or name it with `--ship-{subject}`",
	fault.InstallerNotAsNamed: "give `--ship-{subject}` the path of the program",
}
