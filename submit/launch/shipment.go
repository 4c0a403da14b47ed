package launch

import (
	"path/filepath"
	"slices"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/envpack/find"
	"sparkship/hdfsupload"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/submit/choose"
	"sparkship/submit/job"
	"sparkship/submit/publish"
)

// shipment puts an image and its places in the store in confgen's terms.
func shipment(j job.Job, image *envpack.Image, stored []publish.Stored) confgen.Shipment {
	var s confgen.Shipment
	if image.Env != nil {
		s.Python, s.LocalDriver = image.Env.Python, localDriver(j.Invocation, image.Env)
	}
	if !j.Ships() {
		s.Variables = localSetenv(j.Settings.Setenv, image.DataDirs)
		return s
	}
	if image.Env != nil {
		s.Python = choose.NodePython
	}
	if len(image.Archives) > 0 {
		s.Digest = image.Digest().String()
	}
	for _, place := range stored {
		if place.Archive.Kind == publish.JarsKind {
			s.Jars = place.URI
		} else {
			s.Archives = append(s.Archives, place.URI+"#"+place.Archive.Alias)
		}
	}
	s.Variables, s.Tags = nodeVariables(j, image), tags(j, stored)
	return s
}

// localDriver keeps a shell's front end, such as ipython, and prefers the environment's own copy of it.
func localDriver(inv *confgen.Invocation, env *find.Env) string {
	program, chosen := inv.FrontEnd()
	if !chosen {
		return env.Python
	}
	if own := filepath.Join(env.Prefix, "bin", program); !strings.Contains(program, "/") && disk.IsProgram(own) {
		return own
	}
	return program
}

// nodeVariables hands Spark the values that it carries intact. The others go encoded, to the environment's start-up hook.
func nodeVariables(j job.Job, image *envpack.Image) map[string]string {
	variables, encoded := map[string]string{}, map[string]string{}
	for name, value := range j.Settings.Setenv {
		if j.Invocation.CarriesVerbatim(value) {
			variables[name] = value
		} else {
			encoded[name] = value
		}
	}
	if name, value := image.JobVariable(); value != "" {
		variables[name] = value
	}
	if name, value := envpack.SetenvVariable(encoded); value != "" {
		variables[name] = value
	}
	return variables
}

// tags tell gc which image a YARN application uses. YARN refuses a job with too many, so we never pass its limit.
func tags(j job.Job, stored []publish.Stored) []string {
	var tags []string
	for _, place := range stored {
		tags = append(tags, place.Tags...)
	}
	tags = slices.Compact(slices.Sorted(slices.Values(tags)))
	switch room := j.Invocation.RoomForTags(); {
	case len(tags) == 0 || j.Invocation.Manager() != confgen.YARN:
		return nil
	case len(tags) <= room:
		return tags
	case room > 0:
		return []string{hdfsupload.TagAll}
	}
	j.Console.Warn(hint.Errorf("remove one from `spark.yarn.tags`", "YARN takes no more tags, so `gc` cannot see that this job uses its archives"))
	return nil
}
