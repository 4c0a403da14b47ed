package job

import (
	"sparkship/confgen"
	"sparkship/internal/hint"
	"sparkship/submit/pyhook"
)

// placeMain writes the application file of a line that has `--ship-main`. Spark needs one even if we are disabled.
func (j *Job) placeMain() error {
	if !confgen.ValidMain(j.Line.Main) {
		return hint.Errorf("write `"+confgen.MainOption+" NAME` after all other options, with a module, a `module:function` or a console script",
			"bad value for `%s`: `%s`", confgen.MainOption, j.Line.Main)
	}
	cacheDir, err := openCache(j.Caller, j.Given.CacheDir())
	if err != nil {
		return err
	}
	script, err := pyhook.MainScript(cacheDir, j.Line.Main)
	j.Line = j.Line.WithMainFile(script)
	return err
}
