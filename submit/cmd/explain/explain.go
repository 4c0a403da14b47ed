// Package explain is the command that shows what a submit line would do. It prints a dry run too.
package explain

import (
	"cmp"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/urfave/cli/v2"

	"sparkship/envpack"
	"sparkship/envpack/build/pipspec"
	"sparkship/internal/hint"
	"sparkship/internal/redact"
	"sparkship/submit/console"
	"sparkship/submit/flags"
	"sparkship/submit/flow"
	"sparkship/submit/job"
	"sparkship/submit/launch"
	"sparkship/submit/output"
	"sparkship/submit/settings"
)

const (
	largestPackagesShown = 10
	changesShown         = 20
)

// An explanation is what `explain --json` prints.
type explanation struct {
	// Ships is whether anything is added to the line; Reason says why this environment, or why none.
	Ships       bool               `json:"ships"`
	Rule        int                `json:"rule,omitempty"`
	Reason      string             `json:"reason"`
	Spark       string             `json:"spark"`
	Master      *explainedValue    `json:"master,omitempty"`
	DeployMode  *explainedValue    `json:"deploy_mode,omitempty"`
	Environment *explainedEnv      `json:"environment,omitempty"`
	Digest      string             `json:"digest,omitempty"`
	LeftOut     []string           `json:"left_out,omitempty"`
	Files       []explainedFile    `json:"files,omitempty"`
	Changes     *explainedChanges  `json:"changes,omitempty"`
	Archives    []explainedArchive `json:"archives"`
	Settings    []explainedValue   `json:"settings"`
	Variables   map[string]string  `json:"variables,omitempty"`
	Command     []string           `json:"command"`
}

type explainedValue struct {
	Name   string `json:"name,omitempty"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
}

type explainedEnv struct {
	Source   string             `json:"source"`
	Kind     string             `json:"kind"`
	Prefix   string             `json:"prefix"`
	Python   string             `json:"python"`
	Arch     string             `json:"arch"`
	Glibc    string             `json:"glibc"`
	Size     int64              `json:"size"`
	Entries  int                `json:"entries"`
	Packages []explainedPackage `json:"largest_packages"`
}

type explainedPackage struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Size    int64  `json:"size"`
}

type explainedChanges struct {
	Previous string   `json:"previous_digest"`
	Packages []string `json:"packages"`
	Files    []string `json:"files"`
	codeOnly bool
}

type explainedArchive struct {
	Kind   string `json:"kind"`
	Alias  string `json:"alias"`
	Digest string `json:"digest"`
	Stored bool   `json:"stored"`
	Route  string `json:"route"`
	URI    string `json:"uri"`
}

// Command returns `sparkship explain`.
func Command(caller job.Caller) *cli.Command {
	return &cli.Command{
		Name: "explain", Usage: "show what a submit line would do, and change nothing remote",
		UsageText: "sparkship explain [--json] SUBMIT LINE", Flags: append([]cli.Flag{flags.JSON()}, flags.Submit()...), SkipFlagParsing: true,
		Action: func(command *cli.Context) error { return explain(caller, command) },
	}
}

func explain(caller job.Caller, command *cli.Context) error {
	words := command.Args().Slice()
	asJSON := len(words) > 0 && words[0] == "--json"
	if asJSON {
		words = words[1:]
	}
	if len(words) == 1 && (words[0] == "--help" || words[0] == "-h") {
		return cli.ShowCommandHelp(command.Lineage()[1], "explain")
	}
	if len(words) == 0 {
		return hint.Errorf("for example: sparkship explain --master yarn job.py", "`explain` needs a submit line")
	}
	result, err := flow.Run(command.Context, caller, job.Request{Purpose: job.Explain, Words: words})
	if err != nil {
		return err
	}
	return Print(result, asJSON)
}

// Print writes out the result of a dry run.
func Print(r flow.Result, asJSON bool) error {
	j := r.Job
	e := explanation{
		Ships: len(r.Command.Words) > len(launch.Unchanged(j).Words), Rule: r.Choice.Rule, Reason: cmp.Or(j.Untouched, r.Choice.Reason),
		Spark: j.Spark.Program, Archives: []explainedArchive{}, Settings: explainSettings(j.Given), Variables: map[string]string{},
		Command: redact.Words(append([]string{j.Spark.Program}, r.Command.Words...)),
	}
	if j.Invocation != nil {
		e.Master = &explainedValue{Value: redact.URLs(j.Invocation.Master.Text), Origin: j.Invocation.Master.Origin}
		e.DeployMode = &explainedValue{Value: j.Invocation.DeployMode.Text, Origin: j.Invocation.DeployMode.Origin}
	}
	for _, s := range r.Stored {
		e.Archives = append(e.Archives, explainedArchive{string(s.Archive.Kind), s.Archive.Alias, s.Digest.String(), s.Stored, s.Route, redact.URLs(s.URI)})
	}
	if r.Image != nil {
		for _, notice := range r.Image.Notices {
			e.LeftOut = append(e.LeftOut, console.OneLine(notice))
		}
		if r.Image.Python != nil {
			e.describe(r.Image, r.Choice.Describe())
		}
	}
	for name, value := range r.Command.Exports {
		e.Variables[name] = strings.TrimPrefix(redact.Word(name+"="+value), name+"=")
	}
	if asJSON {
		return output.JSON(e)
	}
	return e.print()
}

func explainSettings(given settings.Given) []explainedValue {
	explained := []explainedValue{}
	for _, d := range settings.Definitions {
		for _, value := range given.Values(d) {
			text := redact.Word(value.Text)
			if d.Name == "pip" {
				words, _ := shellquote.Split(value.Text) // a quote that is not closed has been reported
				text = cmp.Or(pipspec.Describe(words), "(options)")
			}
			explained = append(explained, explainedValue{d.Name, text, value.Origin})
		}
	}
	return explained
}

func (e *explanation) describe(image *envpack.Image, source string) {
	e.Digest = image.Digest().String()
	e.Files = explainFiles(image)
	python := image.Python
	entries, size := image.Totals(envpack.Environment)
	e.Environment = &explainedEnv{
		Source: source, Kind: string(image.Env.Kind), Prefix: image.Env.Prefix, Python: python.Version, Arch: python.Arch, Glibc: python.Glibc,
		Size: size, Entries: entries, Packages: []explainedPackage{},
	}
	if image.Saved != nil {
		e.Environment.Source, e.Environment.Kind = image.Saved.Source, "stored image"
		return
	}
	packages := image.Packages()
	for _, p := range packages[:min(len(packages), largestPackagesShown)] {
		e.Environment.Packages = append(e.Environment.Packages, explainedPackage{p.Name, p.Version, p.Size})
	}
	if changes, changed := image.Changes(); changed {
		e.Changes = &explainedChanges{changes.Previous.String(), changes.Packages, changes.Files, changes.CodeOnly}
	}
}
