package submit

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/envpack/find"
	"sparkship/hdfsupload"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
	"sparkship/submit/planner"
)

// nodePython is the shipped interpreter, seen from a container's working directory.
const nodePython = "./" + envpack.EnvAlias + "/bin/python"

// A plan is the command that starts the job.
type plan struct {
	words []string
	vars  environ.Vars
	// shipment is what the words add, and exports what vars adds for a driver on this host.
	shipment confgen.Shipment
	exports  map[string]string
}

func (j *job) plan(c *cargo) (plan, error) {
	p := plan{words: j.line.Words, vars: j.vars}
	if c.env == nil && len(c.dataDirs) == 0 && len(j.settings.Setenv) == 0 {
		return p, nil
	}
	var err error
	if p.exports, err = j.driverVariables(c); err != nil {
		return p, err
	}
	for name := range p.exports {
		// spark-env.sh would assign it again, so hand Spark that script's result instead.
		if j.site.Get(name) != j.vars.Get(name) {
			p.vars = j.site
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.exports)) {
		p.vars = p.vars.With(name, p.exports[name])
	}
	p.shipment = j.shipment(c)
	p.words = j.inv.Rewrite(p.shipment)
	return p, nil
}

func (j *job) shipment(c *cargo) confgen.Shipment {
	s := confgen.Shipment{Variables: j.nodeVariables(c)}
	if c.env != nil {
		s.Python, s.LocalDriver = c.env.Python, j.localDriver(*c.env)
	}
	if !j.ships() {
		return s
	}
	if c.bundle != nil {
		s.Python, s.Digest = nodePython, c.bundle.Digest().String()
	}
	for _, p := range c.parcels {
		s.Archives = append(s.Archives, p.object.URI+"#"+p.alias)
	}
	s.Tags = j.tags(c.parcels)
	return s
}

// tags tell gc which archives a YARN application uses. They must never cost the job its admission.
func (j *job) tags(parcels []parcel) []string {
	var tags []string
	for _, p := range parcels {
		tags = append(tags, hdfsupload.Tag(p.digest))
	}
	room := j.inv.RoomForTags()
	switch {
	case len(tags) == 0 || j.inv.Manager() != confgen.YARN:
		return nil
	case len(tags) <= room:
		return tags
	case room > 0:
		return []string{hdfsupload.TagAll}
	}
	j.console.Log.Warn().Str("hint", "remove one from `spark.yarn.tags`").
		Msg("YARN takes no more tags, so `gc` cannot see that this job uses its archives")
	return nil
}

// localDriver keeps a shell's front end, and prefers the environment's own copy of it.
func (j *job) localDriver(env find.Env) string {
	program, chosen := j.inv.FrontEnd()
	if !chosen {
		return env.Python
	}
	if own := filepath.Join(env.Prefix, "bin", program); !strings.Contains(program, "/") && disk.IsProgram(own) {
		return own
	}
	return program
}

func (j *job) nodeVariables(c *cargo) map[string]string {
	if !j.ships() {
		return j.localSetenv(c)
	}
	variables, delicate := map[string]string{}, map[string]string{}
	for name, value := range j.settings.Setenv {
		if j.inv.CarriesVerbatim(value) {
			variables[name] = value
		} else {
			delicate[name] = value
		}
	}
	if c.bundle != nil {
		if name, value := c.bundle.JobVariable(delicate); value != "" {
			variables[name] = value
		}
	}
	return variables
}

func (j *job) driverVariables(c *cargo) (map[string]string, error) {
	if j.inv.ClusterMode() {
		return nil, nil
	}
	variables := j.localSetenv(c)
	if c.env == nil || !j.ships() || j.spark.Version().Major < 4 {
		return variables, nil
	}
	pythonPath, set := variables["PYTHONPATH"]
	if !set {
		pythonPath = j.site.Get("PYTHONPATH")
	}
	forPlanner, err := planner.Variables(j.cacheDir, c.env.Python, pythonPath)
	maps.Copy(variables, forPlanner)
	return variables, err
}

// localSetenv points the values under ./ALIAS, alone or in a search path, at this host's data.
func (j *job) localSetenv(c *cargo) map[string]string {
	variables := map[string]string{}
	for name, value := range j.settings.Setenv {
		items := strings.Split(value, ":")
		for i, item := range items {
			for alias, dir := range c.dataDirs {
				if rest, ok := strings.CutPrefix(item, "./"+alias); ok && (rest == "" || rest[0] == '/') {
					items[i] = dir + rest
				}
			}
		}
		variables[name] = strings.Join(items, ":")
	}
	return variables
}
