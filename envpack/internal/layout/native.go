package layout

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sparkship/envpack/assembly"
	"sparkship/envpack/host"
	"sparkship/envpack/internal/adapt"
	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/native"
	"sparkship/envpack/internal/observe"
	"sparkship/envpack/internal/prefix"
	"sparkship/envpack/internal/project"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// Native is what the image's native code asks of a node.
type Native struct {
	Linker *native.Linker
	// BroughtGlibc is the version of the glibc that travels, or "".
	BroughtGlibc string
	// PerImage names the environment's entries that depend on more than any one package.
	PerImage []string
	// Included names the environment's files that `include` took from this host. They are the job's, and never shared.
	Included map[string]bool
}

// addNative completes the trees with what their native code needs from this host, and leaves a plan for the node.
// code is nil if there is none.
func (in Installation) addNative(ctx context.Context, r Request, own *project.Selection, code *tree.Tree, libraryPath []string) (n Native, err error) {
	if n.Linker, err = native.NewLinker(ctx, in.Env, in.Interpreter, libraryPath); err != nil {
		return n, err
	}
	if err := n.Linker.CompleteEnv(ctx); err != nil {
		return n, err
	}
	observed, err := observe.Libraries(ctx, observe.Request{Python: in.Python, Host: r.Host, Env: in.Env, Sites: in.sites, Conda: in.Conda})
	if err != nil {
		return n, err
	}
	included := in.hostPaths(r, own, code)
	withData, unused, err := n.Linker.AddLoaded(ctx, observed, included)
	if err != nil {
		return n, err
	}
	for _, source := range slices.DeleteFunc(unused, own.TakenOutside) {
		in.Env.Notice(hint.Errorf("send it with `data` or `--files`, or move it into the project",
			"left out `%s`: it lies outside the project, is no library or program, and no library that travels names it", source))
	}
	n.Included = in.filesFrom(included)
	n.Linker.TeachCtypes(in.Stdlib)
	if code != nil {
		if err := n.Linker.CompleteCode(ctx, code); err != nil {
			return n, err
		}
	}
	plan, err := prefix.Neutralize(ctx, in.Env, in.moves(), in.sites)
	if err != nil {
		return n, err
	}
	plan.Binaries = append(plan.Binaries, withData...)
	if plan.Glibc, err = n.Linker.AddGlibc(ctx, assembly.CodeDir); err != nil {
		return n, err
	}
	in.Env.PutText(adapt.PlanFile, plan.String())
	n.BroughtGlibc, n.PerImage = plan.Glibc.Shipped, append(in.addSuppliedMetadata(r.Host.Framework), adapt.PlanFile)
	return n, nil
}

// hostPaths returns what the absolute globs among include match, unless it travels already.
func (in Installation) hostPaths(r Request, own *project.Selection, code *tree.Tree) (paths []string) {
	taken := slices.Collect(maps.Keys(r.Data))
	for _, glob := range r.Config.Include {
		if !path.IsAbs(glob) || r.Job.Script == "" && !r.Job.Interactive && isProjectFile(glob) {
			continue
		}
		matches, _ := doublestar.FilepathGlob(glob) // The globs have been checked.
		if len(matches) == 0 {
			in.Env.Notice(fmt.Errorf("`include` matches nothing at `%s`", glob))
		}
		for _, match := range matches {
			travels := func(t *tree.Tree) bool {
				_, ok := t.Locate(disk.Resolved(match))
				return ok
			}
			source := path.Join(disk.Resolved(path.Dir(match)), path.Base(match))
			inProject := code != nil && travels(code) && !own.TakenOutside(match)
			if !travels(in.Env) && !inProject && !slices.ContainsFunc(taken, func(dir string) bool { return disk.Within(dir, source) }) {
				paths, taken = append(paths, filepath.Clean(match)), append(taken, source)
			}
		}
	}
	return paths
}

// filesFrom returns the names of the environment's files that came from some paths of this host.
func (in Installation) filesFrom(sources []string) map[string]bool {
	if len(sources) == 0 {
		return nil
	}
	tops, names := map[string]bool{}, map[string]bool{}
	for _, source := range sources {
		tops[disk.Resolved(source)], tops[path.Join(native.HostDir, source)] = true, true
	}
	isBelow := func(name string) bool {
		for !tops[name] && name != path.Dir(name) {
			name = path.Dir(name)
		}
		return tops[name]
	}
	for e := range in.Env.All() {
		if e.Kind == tree.File && (isBelow(e.Source.Path) || isBelow(e.Name)) {
			names[e.Name] = true
		}
	}
	return names
}

// moves lists the directories that travel whole, both as they were typed, perhaps through a link, and as they are.
func (in Installation) moves() (moves []prefix.Move) {
	add := func(name string, spellings ...string) {
		if disk.Exists(path.Join(spellings[0], OwnDir, "format")) { // an archive of `sparkship pack`, of now or of 0.1.0
			spellings = append(spellings, adapt.Placeholder, "/proc/self/fd/1000")
		}
		for _, from := range slices.Compact(spellings) {
			moves = append(moves, prefix.Move{From: from, To: name})
		}
	}
	if in.Conda != "" {
		add(in.CondaName, in.Conda, in.Python.BasePrefix)
	}
	switch {
	case in.prefix == in.base:
	case in.isShared(in.prefix):
		for _, dir := range environmentDirs {
			add(dir, path.Join(in.prefix, dir), path.Join(in.Python.Prefix, dir))
		}
	default:
		add("", in.prefix, in.Python.Prefix)
	}
	return moves
}

// addSuppliedMetadata lets importlib.metadata and pkg_resources know the framework's packages, and returns the new names.
func (in Installation) addSuppliedMetadata(framework host.Framework) (names []string) {
	for _, name := range framework.Packages {
		version := framework.Versions[name]
		if version == "" {
			version = in.installedVersion(name)
		}
		if version == "" {
			continue
		}
		dir, text := framework.Metadata(name, version)
		dir = path.Join(in.OwnSite(), dir)
		in.Env.PutText(path.Join(dir, "METADATA"), text)
		names = append(names, dir, path.Join(dir, "METADATA"))
	}
	return names
}

func (in Installation) installedVersion(name string) string {
	for _, site := range in.sites {
		for _, metadata := range disk.Glob(site, name+"-[0-9]*-info") {
			return strings.Split(strings.TrimSuffix(path.Base(metadata), path.Ext(metadata)), "-")[1]
		}
	}
	return ""
}

// OwnSite is the site directory that the shipped interpreter finds by itself.
func (in Installation) OwnSite() string { return path.Dir(in.HookFiles()[0]) }

// isProjectFile knows what is meant for a job, and so is no host's library to a command that has none.
func isProjectFile(glob string) bool {
	return !strings.Contains(path.Base(glob), ".so") && slices.ContainsFunc(slices.Collect(disk.Upward(path.Dir(glob))), marks.HasProjectFile)
}
