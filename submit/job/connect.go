package job

import (
	"sparkship/confgen"
	"sparkship/internal/hint"
	"sparkship/submit/settings"
)

// ConnectFix is the way out for a job that would need us and uses Spark Connect.
const ConnectFix = "run it with `--conf spark.api.mode=classic` and no remote address, or on the server's own Python with `--ship-disable`"

// untouchedByConnect leaves a Connect client alone, unless its settings ask for something: its functions run on the
// server's Python, in directories of the server's own. A job that starts its server on a cluster is refused later, if
// it turns out to have an environment.
func (j *Job) untouchedByConnect() (string, error) {
	if !j.Invocation.UsesConnect() {
		return "", nil
	}
	for _, name := range []string{"env", "pip", "data", "setenv", "image"} {
		d, _ := settings.Find(name)
		for _, value := range j.Given.Values(d) {
			if value.Text != "" && value.Source != confgen.SiteFile {
				return "", hint.Errorf(ConnectFix, "cannot apply %s: the job uses Spark Connect", value.Origin)
			}
		}
	}
	if j.Invocation.StartsConnectServer() && j.Ships() {
		return "", nil
	}
	return "the job uses Spark Connect", nil
}
