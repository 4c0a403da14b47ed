package project

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
)

// valueOf drops the name from `--name=value`.
func valueOf(word string) string {
	if name, value, ok := strings.Cut(word, "="); ok && !strings.Contains(name, "/") {
		return value
	}
	return word
}

// takeNamed takes the files that the job's arguments and strings name. Within a project that travels whole it finds nothing new.
func (p *Picker) takeNamed(ctx context.Context) (err error) {
	if p.workingDir != nil {
		for _, word := range p.Job.Args {
			word = strings.TrimPrefix(valueOf(word), "./")
			if below, ok := disk.Below(p.Host.Dir, word); ok && p.Host.Dir != "/" {
				word = below
			}
			err = cmp.Or(err, p.takeName(ctx, p.workingDir, word, false))
		}
	}
	// One module often takes its base directory from another.
	pooled := slices.ContainsFunc(p.read, func(m module) bool { return m.UsesOwnPath && m.item != p.script })
	for _, m := range p.read {
		fromOwnPath := m.UsesOwnPath || pooled && m.item != p.script
		bases, openErr := p.basesOf(m, fromOwnPath)
		err = cmp.Or(err, openErr)
		for _, text := range m.Strings {
			if p.workingDir != nil {
				err = cmp.Or(err, p.takeName(ctx, p.workingDir, text, false))
			}
			for _, base := range bases {
				err = cmp.Or(err, p.takeName(ctx, base, text, fromOwnPath))
			}
		}
	}
	return err
}

// basesOf returns the directories that a module's paths may start from: its own and those above it, up to its root.
// Outside a project, `__file__` often leads one further.
func (p *Picker) basesOf(m module, fromOwnPath bool) (bases []*dir, err error) {
	d := m.dir
	for bases = append(bases, d); d.self != nil && p.rootAt(d.path) == nil; bases = append(bases, d) {
		d = d.self.dir
	}
	if r, above := p.rootAt(d.path), path.Dir(d.path); fromOwnPath && r.ofCode && !r.project && !p.isCommon(d.path) && !p.isCommon(above) {
		p.addRoot(above).listed = true
		if d, err = p.use(above); err != nil {
			return nil, err
		}
		bases = append(bases, d)
	}
	return bases, nil
}

// takeName takes the file that a relative path names. With wide, it may be a directory, or end in a pattern.
func (p *Picker) takeName(ctx context.Context, base *dir, name string, wide bool) error {
	if name == "" || name[0] == '/' && !wide || base.whole && !strings.Contains(name, "..") {
		return nil
	}
	name = path.Clean(strings.TrimLeft(name, "/")) // as in `HERE + "/conf"`
	first, _, _ := strings.Cut(name, "/")
	matches := []string{path.Join(base.path, name)}
	switch fixed, _, wild := strings.Cut(first, "*"); {
	case first == "..":
	case wild && fixed == "" || !wild && base.find(first) == nil:
		return nil
	}
	if strings.Contains(name, "*") {
		if matches = nil; wide {
			matches = disk.Glob(base.path, name)
		}
	}
	for _, match := range matches {
		info, err := os.Stat(match)
		if err != nil || info.IsDir() && (!wide || p.holdsRoot(disk.Resolved(match)) || p.isCommon(match)) {
			continue
		}
		if err := p.takePath(ctx, match); err != nil {
			return err
		}
	}
	return nil
}

// takePath takes what an existing path leads to.
func (p *Picker) takePath(ctx context.Context, source string) error {
	if p.isPlanted(source) {
		return nil
	}
	it, err := p.itemAt(path.Join(p.resolve(path.Dir(source)), path.Base(source)))
	if it == nil {
		return err
	}
	return p.take(ctx, it, asFound)
}

// takeIncluded looks for what `include` matches in the directories that have stayed behind.
func (p *Picker) takeIncluded(ctx context.Context) (err error) {
	for _, r := range slices.Clone(p.roots) {
		if !r.listed {
			continue
		}
		for _, pattern := range p.Config.Include {
			if below, ok := disk.Below(r.path, pattern); ok && r.path != "/" {
				pattern = below
			}
			// A pattern that starts at the root is found however large that is.
			matches, _ := doublestar.Glob(os.DirFS(r.path), pattern, doublestar.WithNoFollow())
			for _, match := range matches {
				err = cmp.Or(err, p.takePath(ctx, path.Join(r.path, match)))
			}
		}
		if len(p.Config.Include) > 0 && !p.isCommon(r.path) {
			err = cmp.Or(err, p.searchIncluded(ctx, p.dirs[r.path]))
		}
	}
	return err
}

// searchIncluded looks through the top levels of a root, as far as the limit on a project's entries goes.
func (p *Picker) searchIncluded(ctx context.Context, top *dir) error {
	room := maxEntries
	for queue := []*dir{top}; len(queue) > 0; queue = queue[1:] {
		for it := range queue[0].all {
			switch {
			case it.included:
				if err := p.take(ctx, it, asFound); err != nil {
					return err
				}
			case it.Kind == tree.Dir && it.final == "" && room > 0:
				d, err := p.enter(it, room)
				if errors.Is(err, tree.ErrTooMany) {
					continue
				} else if err != nil {
					return err
				}
				if queue = append(queue, d); !d.whole {
					room -= len(d.items)
				}
			}
		}
	}
	return nil
}
