package submit

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"sparkship/confgen"
	"sparkship/internal/digest"
	"sparkship/internal/redact"
	"sparkship/submit/advice"
	"sparkship/submit/console"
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
}

type explainedArchive struct {
	Kind   string `json:"kind"`
	Alias  string `json:"alias"`
	Digest string `json:"digest"`
	Stored bool   `json:"stored"`
	Route  string `json:"route"`
	URI    string `json:"uri"`
}

func (c *caller) explainCommand(command *cli.Context) error {
	words := command.Args().Slice()
	asJSON := len(words) > 0 && words[0] == "--json"
	if asJSON {
		words = words[1:]
	}
	if len(words) == 1 && (words[0] == "--help" || words[0] == "-h") {
		return cli.ShowCommandHelp(command.Lineage()[1], "explain")
	}
	if len(words) == 0 {
		return console.Problemf("for example: sparkship explain --master yarn job.py", "`explain` needs a submit line")
	}
	j, err := c.readLine(command.Context, words, confgen.Grammar{Ship: settings.Arity, Bare: true})
	if err != nil {
		return err
	}
	j.dryRun = true
	return j.explain(command.Context, asJSON)
}

func (j *job) explain(ctx context.Context, asJSON bool) error {
	e := explanation{Reason: j.untouched, Spark: j.spark.Program, Archives: []explainedArchive{}, Settings: j.explainSettings()}
	p := plan{words: j.line.Words}
	if j.inv != nil {
		e.Master = &explainedValue{Value: redact.URLs(j.inv.Master.Text), Origin: j.inv.Master.Origin}
		e.DeployMode = &explainedValue{Value: j.inv.DeployMode.Text, Origin: j.inv.DeployMode.Origin}
	}
	if j.untouched == "" {
		c, err := j.rehearse(ctx)
		if err != nil {
			return err
		}
		if p, err = j.plan(c); err != nil {
			return err
		}
		e.describe(c, j.describeSource(c))
	}
	e.Ships = len(p.words) > len(j.line.Words)
	e.Command = redact.Words(append([]string{j.spark.Program}, j.programWords(p.words)...))
	e.Variables = maps.Clone(p.exports)
	for name, value := range e.Variables {
		e.Variables[name] = strings.TrimPrefix(redact.Word(name+"="+value), name+"=")
	}
	if asJSON {
		return printJSON(e)
	}
	return e.print()
}

// rehearse gathers as a submit would, but only asks the store what it holds.
func (j *job) rehearse(ctx context.Context) (*cargo, error) {
	defer j.closeStore()
	choice, err := j.choose(ctx)
	if err != nil {
		return nil, err
	}
	j.warn(choice)
	if script, local := j.script(); local {
		if _, err := os.Stat(script); err != nil {
			j.console.Log.Warn().Msgf("Spark will not find the script `%s`", script)
		}
	}
	c, err := j.gather(ctx, choice)
	if err != nil || j.store == nil {
		return c, err
	}
	digests := make([]digest.Digest, len(c.parcels))
	for i, p := range c.parcels {
		digests[i] = p.digest
	}
	objects, err := j.store.Lookup(ctx, digests)
	for i := range objects {
		c.parcels[i].object = objects[i]
	}
	return c, err
}

func (j *job) explainSettings() []explainedValue {
	explained := []explainedValue{}
	for _, d := range settings.Definitions {
		for _, value := range j.layers.Values(d) {
			text := redact.Word(value.Text)
			if d.Kind == settings.Words {
				text = strings.Join(redact.Words(strings.Fields(value.Text)), " ")
			}
			explained = append(explained, explainedValue{d.Name, text, value.Origin})
		}
	}
	return explained
}

func (e *explanation) describe(c *cargo, source string) {
	e.Rule, e.Reason = c.choice.rule, c.choice.reason
	for _, p := range slices.DeleteFunc(slices.Clone(c.parcels), func(p parcel) bool { return p.object.URI == "" }) {
		e.Archives = append(e.Archives, explainedArchive{p.kind, p.alias, p.digest.String(), p.object.Stored, p.object.Route, redact.URLs(p.object.URI)})
	}
	b := c.bundle
	if b == nil {
		return
	}
	e.Digest = b.Digest().String()
	for _, notice := range b.Notices {
		e.LeftOut = append(e.LeftOut, strings.TrimSuffix(notice.Error()+"; "+advice.For(notice), "; "))
	}
	e.Environment = &explainedEnv{
		Source: source, Kind: string(c.env.Kind), Prefix: c.env.Prefix, Python: b.Python.Version, Arch: b.Python.Arch, Glibc: b.Python.Glibc,
		Size: b.Archives[0].Size, Entries: b.Archives[0].Entries, Packages: []explainedPackage{},
	}
	packages := b.Packages()
	for _, p := range packages[:min(len(packages), largestPackagesShown)] {
		e.Environment.Packages = append(e.Environment.Packages, explainedPackage{p.Name, p.Version, p.Size})
	}
	if changes, changed := b.Changes(); changed {
		e.Changes = &explainedChanges{changes.Previous.String(), changes.Packages, changes.Files}
	}
}
