package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sparkship/submit/console"
	"sparkship/submit/output"
)

// print writes the explanation for people.
func (e *explanation) print() error {
	var rows []string
	section := func(title string, lines ...string) {
		for _, line := range lines {
			rows, title = append(rows, title+"\t"+line), ""
		}
	}
	section("spark", e.Spark)
	if e.Master != nil {
		section("master", fmt.Sprintf("%s (%s), %s mode (%s)", e.Master.Value, e.Master.Origin, e.DeployMode.Value, e.DeployMode.Origin))
	}
	if env := e.Environment; env != nil {
		section("environment", fmt.Sprintf("%s (%s)", env.Source, env.Kind), fmt.Sprintf("rule %d: %s", e.Rule, e.Reason))
		section("python", fmt.Sprintf("%s, needs %s and glibc %s", env.Python, env.Arch, env.Glibc))
		section("digest", e.Digest, fmt.Sprintf("%d entries, %s before compression", env.Entries, console.Size(env.Size)))
		section("largest", env.packageLines()...)
	} else if e.Rule != 0 {
		section("environment", "none", fmt.Sprintf("rule %d: %s", e.Rule, e.Reason))
	} else {
		section("untouched", e.Reason)
	}
	section("your files", fileLines(e.Files)...)
	section("notes", e.LeftOut...)
	section("changed", e.Changes.lines()...)
	section("archives", e.archiveLines()...)
	var settings []string
	for _, s := range e.Settings {
		settings = append(settings, fmt.Sprintf("%s = %s (%s)", s.Name, s.Value, s.Origin))
	}
	section("settings", settings...)
	if err := output.Table(rows); err != nil {
		return err
	}
	return output.Lines([]string{"", e.shellCommand()})
}

func (env *explainedEnv) packageLines() []string {
	var lines []string
	for _, p := range env.Packages {
		lines = append(lines, fmt.Sprintf("%8s  %s %s", console.Size(p.Size), p.Name, p.Version))
	}
	return lines
}

func (c *explainedChanges) lines() []string {
	if c == nil {
		return nil
	}
	changes := slices.Concat(c.Packages, c.Files)
	if more := len(changes) - changesShown; more > 0 {
		changes = append(changes[:changesShown], fmt.Sprintf("and %d more, which `--json` lists", more))
	}
	title := fmt.Sprintf("since the last submit, which had digest %.12s", c.Previous)
	if c.codeOnly {
		title = "since the last submit, in your own code only"
	}
	return append([]string{title}, changes...)
}

func (e *explanation) archiveLines() []string {
	var lines []string
	for _, a := range e.Archives {
		state := "stored"
		if !a.Stored {
			state = "not stored yet: a submit or `upload` must come before the command below"
		}
		lines = append(lines, fmt.Sprintf("./%s, %s route, %s", a.Alias, a.Route, state), "  "+a.URI)
	}
	return lines
}

// shellCommand puts each option on a line of its own.
func (e *explanation) shellCommand() string {
	var command strings.Builder
	for _, name := range slices.Sorted(maps.Keys(e.Variables)) {
		command.WriteString(name + "=" + output.Quote(e.Variables[name]) + " \\\n")
	}
	for i, word := range e.Command {
		switch {
		case strings.HasPrefix(word, "--") || strings.HasSuffix(word, ".py") && i > 0 && !strings.HasPrefix(e.Command[i-1], "-"):
			command.WriteString(" \\\n  ")
		case i > 0:
			command.WriteString(" ")
		}
		command.WriteString(output.Quote(word))
	}
	return command.String()
}
