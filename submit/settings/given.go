package settings

import (
	"maps"
	"slices"
	"strings"

	"sparkship/confgen"
	"sparkship/internal/environ"
)

// Given holds the settings as the user and the site wrote them, unchecked.
type Given struct {
	Flags []confgen.Option
	// FlagPrefix is how the user spelt the flags: `--ship-` on a submit line, `--` for a command.
	FlagPrefix string
	Conf       confgen.Conf
	Vars       environ.Vars
	Project    Project
}

// Values returns a setting's items from the strongest spelling that has it. Pairs are merged by key.
func (g Given) Values(d Definition) []confgen.Value {
	strongestFirst := [][]confgen.Value{
		g.flags(d), g.conf(d, confgen.ConfOption), g.variables(d), g.conf(d, confgen.JobFile), g.Project[d.Name], g.conf(d, confgen.SiteFile),
	}
	if d.Kind == Pairs {
		return mergePairs(strongestFirst)
	}
	for _, values := range strongestFirst {
		switch {
		case len(values) == 0:
		case d.Kind <= Switch:
			return values[len(values)-1:]
		case (d.Name == "exclude" || d.Name == "include") && values[0].Source > confgen.ProjectFile && values[0].Text != "":
			// Leaving one more file out must not send those that the project keeps back.
			return slices.Concat(values, g.Project[d.Name])
		default:
			return values
		}
	}
	return nil
}

// Value returns a setting that has one value; the zero Value means that it is not set.
func (g Given) Value(name string) confgen.Value {
	d, _ := Find(name)
	if values := g.Values(d); len(values) > 0 {
		return values[0]
	}
	return confgen.Value{}
}

func (g Given) flags(d Definition) []confgen.Value {
	var values []confgen.Value
	for _, flag := range g.Flags {
		if flag.Name != d.Name {
			continue
		}
		if d.Kind == Switch && !flag.HasValue {
			flag.Value = "true"
		}
		values = append(values, confgen.Value{Text: flag.Value, Source: confgen.Flag, Origin: g.FlagPrefix + d.Name})
	}
	return values
}

func (g Given) conf(d Definition, source confgen.Source) []confgen.Value {
	var values []confgen.Value
	for _, key := range slices.Sorted(maps.Keys(g.Conf)) {
		value := g.Conf[key]
		if value.Source != source {
			continue
		}
		if key == ConfPrefix+d.Name {
			values = append(values, split(d, value)...)
		} else if name, ok := strings.CutPrefix(key, ConfPrefix+d.Name+"."); ok && d.Kind == Pairs {
			value.Text = name + "=" + value.Text
			values = append(values, value)
		}
	}
	return values
}

func (g Given) variables(d Definition) []confgen.Value {
	text, ok := g.Vars.Lookup(d.Variable())
	if !ok {
		return nil
	}
	return split(d, confgen.Value{Text: strings.TrimSpace(text), Source: confgen.Variable, Origin: "$" + d.Variable()})
}

// split cuts a list at its commas, except inside a glob's braces.
func split(d Definition, list confgen.Value) []confgen.Value {
	if d.Kind != List && d.Kind != Pairs {
		return []confgen.Value{list}
	}
	var values []confgen.Value
	depth, start := 0, 0
	for i, r := range list.Text + "," {
		switch {
		case r == '{':
			depth++
		case r == '}':
			depth--
		case r == ',' && (depth <= 0 || i == len(list.Text)):
			item := list
			item.Text, start = strings.TrimSpace(list.Text[start:i]), i+1
			values = append(values, item)
		}
	}
	return values
}

func mergePairs(strongestFirst [][]confgen.Value) []confgen.Value {
	byKey := map[string]confgen.Value{}
	for _, values := range slices.Backward(strongestFirst) {
		for _, value := range values {
			key, _, _ := strings.Cut(value.Text, "=")
			byKey[key] = value
		}
	}
	var merged []confgen.Value
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		merged = append(merged, byKey[key])
	}
	return merged
}
