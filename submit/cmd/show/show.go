// Package show is the command that says what a stored image holds, or how two differ.
package show

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"sparkship/envpack"
	"sparkship/envpack/assembly"
	"sparkship/hdfsupload"
	"sparkship/internal/digest"
	"sparkship/internal/hint"
	"sparkship/submit/console"
	"sparkship/submit/flags"
	"sparkship/submit/job"
	"sparkship/submit/output"
)

// An image is what `show --json` prints.
type image struct {
	Digest   digest.Digest    `json:"digest"`
	Source   string           `json:"source"`
	Project  string           `json:"project"`
	Script   string           `json:"script"`
	Commit   string           `json:"commit"`
	Dirty    bool             `json:"dirty"`
	Python   *assembly.Python `json:"python"`
	Packages []installed      `json:"packages"`
	Files    []assembly.File  `json:"files"`
	Layers   []layer          `json:"layers"`

	manifest assembly.Manifest
}

type installed struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type layer struct {
	Kind   assembly.Kind `json:"kind"`
	Alias  string        `json:"alias"`
	Digest digest.Digest `json:"digest"`
	Stored bool          `json:"stored"`
	Size   int64         `json:"size"`
	Shared bool          `json:"shared"`
	URI    string        `json:"uri"`
}

// Command returns `sparkship show`.
func Command(caller job.Caller) *cli.Command {
	return &cli.Command{
		Name: "show", Usage: "show what an image holds, or how two differ; name it by its digest or a YARN application id",
		ArgsUsage: flags.Image + " [" + flags.Image + "]", Args: true, Flags: flags.Cluster([]cli.Flag{flags.JSON()}),
		Action: flags.WithStore(caller, show),
	}
}

func show(command *cli.Context, _ job.Job, store *hdfsupload.Store) error {
	if command.NArg() == 0 || command.NArg() > 2 {
		return hint.Errorf("give a digest that `sparkship ls` shows, or the id of a YARN application", "`show` takes one image, or two to compare")
	}
	var images []image
	for _, name := range command.Args().Slice() {
		im, err := load(command.Context, store, name)
		if err != nil {
			return err
		}
		images = append(images, im)
	}
	var result interface{ rows() []string } = images[0]
	if len(images) == 2 {
		result = compare(images[0], images[1])
	}
	if command.Bool("json") {
		return output.JSON(result)
	}
	return output.Table(result.rows())
}

func load(ctx context.Context, store *hdfsupload.Store, name string) (image, error) {
	stored, objects, err := store.Load(ctx, name)
	if err != nil {
		return image{}, err
	}
	m, err := assembly.Parse(stored.Manifest)
	im := image{
		Digest: stored.Digest, Source: stored.Source, Script: m.Runs(), Commit: m.Commit, Dirty: m.Dirty, Python: m.Python,
		Packages: []installed{}, Files: []assembly.File{}, Layers: []layer{}, manifest: m,
	}
	im.nameFiles(envpack.CodeRoots(string(stored.Beside)))
	for _, name := range slices.Sorted(maps.Keys(m.Packages)) {
		im.Packages = append(im.Packages, installed{name, m.Packages[name]})
	}
	for _, o := range objects {
		l := layer{assembly.ManifestKind, assembly.ManifestAlias, o.Digest, o.Stored, o.Size, o.Shared, o.URI}
		if i := slices.IndexFunc(m.Layers, func(listed assembly.Layer) bool { return listed.Digest == o.Digest }); i >= 0 {
			l.Kind, l.Alias = m.Layers[i].Kind, m.Layers[i].Alias
		}
		im.Layers = append(im.Layers, l)
	}
	return im, err
}

// nameFiles gives the files of the script's project their paths in it, so that two checkouts compare as equal. The
// others get their paths on the submitting host.
func (im *image) nameFiles(roots []string) {
	own, _, _ := strings.Cut(cmp.Or(im.manifest.Script, "1"), "/")
	bySlot := map[string]string{}
	for i, root := range roots {
		bySlot[strconv.Itoa(i+1)] = root
	}
	im.Project, bySlot[own] = bySlot[own], ""
	for _, file := range im.manifest.Files {
		slot, name, _ := strings.Cut(file.Name, "/")
		im.Files = append(im.Files, assembly.File{Name: path.Join(bySlot[slot], name), Hash: file.Hash})
	}
}

// facts are the single values, in the order in which they are shown. An empty one is left out.
func (im image) facts() [][2]string {
	python, commit := "", im.Commit
	if p := im.Python; p != nil {
		python = fmt.Sprintf("%s, needs %s and glibc %s", p.Version, p.Arch, p.Glibc)
	}
	if im.Dirty {
		commit += " (dirty)"
	} else if commit != "" {
		commit += " (clean)"
	}
	return [][2]string{{"script", im.Script}, {"commit", commit}, {"python", python}}
}

func (im image) rows() []string {
	var t table
	t.add("image", im.Digest.String())
	t.add("made from", im.Source)
	t.add("project", im.Project)
	for _, fact := range im.facts() {
		t.add(fact[0], fact[1])
	}
	for _, p := range im.Packages {
		t.add("packages", p.Name+" "+p.Version)
	}
	for _, file := range im.Files {
		t.add("files", file.Name)
	}
	for _, l := range im.Layers {
		state := console.Size(l.Size)
		if !l.Stored {
			state = "missing"
		} else if l.Shared {
			state += ", shared"
		}
		t.add("layers", fmt.Sprintf("%s %-11s ./%s (%s)", l.Digest.Short(), l.Kind, l.Alias, state))
	}
	return t.rows
}

// A table names each section once.
type table struct {
	rows    []string
	section string
}

func (t *table) add(section, text string) {
	if text == "" {
		return
	}
	title := section
	if section == t.section {
		title = ""
	}
	t.rows, t.section = append(t.rows, title+"\t"+output.Printable(text)), section
}
