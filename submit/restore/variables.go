package restore

import (
	"context"
	"slices"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/internal/hint"
	"sparkship/submit/job"
	"sparkship/submit/settings"
)

// withVariables gives the job the `setenv` of the image's own pyproject.toml, at a project's rank among the spellings.
func withVariables(ctx context.Context, j job.Job, image *envpack.Image) (_ job.Job, err error) {
	if len(image.Manifest.Start.Variables) == 0 {
		return j, nil
	}
	if image.Manifest.Start.Settings != "" {
		file, err := image.CodeFile(ctx, image.Manifest.Start.Settings)
		if err != nil {
			return j, err
		}
		project, err := settings.ReadProject(file, j.Console.Warn)
		if err != nil {
			return j, err
		}
		// The search goes on upwards, into files that are not the image's, if that one has another name.
		j.Given.Project = settings.Project{"setenv": slices.DeleteFunc(project["setenv"], func(v confgen.Value) bool { return v.Origin != file })}
	}
	setenv, _ := settings.Find("setenv")
	missing := slices.DeleteFunc(slices.Clone(image.Manifest.Start.Variables), func(name string) bool {
		return slices.ContainsFunc(j.Given.Values(setenv), func(v confgen.Value) bool {
			return strings.HasPrefix(v.Text+"=", name+"=") && v.Source != confgen.SiteFile // The project had overruled the site.
		})
	})
	if len(missing) > 0 {
		return j, hint.Errorf("give each, as with `--ship-setenv "+missing[0]+"=VALUE`",
			"cannot run the image %s as it was: its project set %s, in a pyproject.toml that did not travel with it",
			image.Digest().Short(), strings.Join(missing, ", "))
	}
	j.Settings, err = j.Given.Read()
	return j, err
}
