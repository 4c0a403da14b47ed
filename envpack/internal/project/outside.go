package project

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/workdir"
	"sparkship/internal/disk"
)

// maxOutside bounds the names in all the directories around the roots. Each costs the command line 7 bytes.
const maxOutside = 1_500

// around returns the directories that `..` leads to from a root, nearest first. In `/` and in a world-writable one,
// hardly anything is the job's.
func (p *Picker) around() (dirs []string) {
	for _, r := range p.roots {
		for dir := range disk.Upward(r.path) {
			if dir != "/" && !slices.Contains(dirs, dir) && !p.isListed(dir) && !disk.IsWorldWritable(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// outside describes the directories that exist on a node without their content.
func (p *Picker) outside() (found []workdir.Outside) {
	dirs := p.around()
	for _, source := range slices.Sorted(maps.Keys(p.dirs)) {
		if d := p.dirs[source]; d.used && !d.whole && d.self != nil && !p.isListed(source) && !slices.Contains(dirs, source) {
			dirs = append(dirs, source)
		}
	}
	room := maxOutside
	for _, dir := range dirs {
		if d := p.dirs[dir]; d != nil && d.whole {
			continue
		}
		names, fit := p.namesIn(dir, room)
		// Under /tmp, neighbours come and go all the time, and would change the command line with them.
		if slices.ContainsFunc(slices.Collect(disk.Upward(dir)), disk.IsWorldWritable) {
			names = slices.DeleteFunc(names, func(name string) bool { return p.script != nil && !p.spellsOut(strings.TrimRight(name, "/@")) })
		}
		if fit && len(names) > 0 {
			found, room = append(found, workdir.Outside{Dir: dir, Names: names}), room-len(names)
		}
	}
	return found
}

// namesIn marks names as an Outside has them. It stats nothing, since a neighbour may be a mount that hangs.
func (p *Picker) namesIn(dir string, limit int) (names []string, fit bool) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	entries, _ := file.ReadDir(limit + 1)
	for _, e := range entries {
		base, source := e.Name(), path.Join(dir, e.Name())
		switch {
		case marks.IsVersionControl(base) || marks.IsLitter(base) || base == "__pycache__" || p.Config.Exclude.Match(base, source):
		case slices.Contains(p.Job.Never, source):
		case e.Type() == fs.ModeSymlink:
			names = append(names, base+"@")
		case e.IsDir():
			names = append(names, base+"/")
		default:
			names = append(names, base)
		}
	}
	return names, len(entries) <= limit
}

// spellsOut reports whether a name is a part of a path in the job's arguments or the strings of its modules.
func (p *Picker) spellsOut(name string) bool {
	if p.spelt == nil {
		p.spelt = map[string]bool{}
		note := func(texts []string) {
			for _, text := range texts {
				for part := range strings.SplitSeq(valueOf(text), "/") {
					p.spelt[part] = true
				}
			}
		}
		note(p.Job.Args)
		for _, m := range p.read {
			note(m.Strings)
		}
	}
	return p.spelt[name]
}

// listNeighbours gives placeholders to the content of the directories around the roots that the job spells out, such as
// `../logs`. Of any other a node knows nothing, so even asking whether a new file exists there stops the job.
func (p *Picker) listNeighbours(context.Context) error {
	for _, dir := range p.around() {
		names, _ := p.namesIn(dir, maxOutside)
		for _, name := range names {
			base, isDir := strings.CutSuffix(name, "/")
			source := path.Join(dir, base)
			if !isDir || base[0] == '.' || !p.spellsOut(base) || p.holdsCode(source) || p.isListed(source) {
				continue
			}
			if _, fit := p.namesIn(source, maxSeen); !fit || p.Config.IsHome(source) || marks.IsEnvironment(source) {
				continue
			}
			p.addRoot(source).listed = true
			if _, err := p.use(source); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeIncludedOutside takes what `include` names by an absolute path around the roots. Native code there is this host's
// libraries and programs, which travel with the environment.
func (p *Picker) takeIncludedOutside(ctx context.Context) (err error) {
	around := p.around()
	for _, pattern := range p.Config.Include {
		if !path.IsAbs(pattern) || p.workingDir == nil {
			continue
		}
		matches, _ := doublestar.FilepathGlob(pattern, doublestar.WithNoFollow()) // The globs have been checked.
		for _, match := range matches {
			isNative := disk.Head(match, 4) == "\x7fELF" || len(disk.Glob(match, "lib*.so*")) > 0
			isAround := slices.ContainsFunc(around, func(dir string) bool { return disk.Within(dir, match) })
			if isAround && !isNative && !p.isListed(match) && !p.isCommon(match) {
				p.takenOutside = append(p.takenOutside, match)
				err = cmp.Or(err, p.takePath(ctx, match))
			}
		}
	}
	return err
}
