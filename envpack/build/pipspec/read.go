package pipspec

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"sparkship/envpack/build/inputs"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/lazy"
)

var (
	comment      = lazy.Regexp(`(^|[\s\p{Zs}]+)#.*$`)
	variable     = lazy.Regexp(`\$\{[A-Z0-9_]+\}`)
	optionsBegin = lazy.Regexp(`\s--?[a-zA-Z]`)
)

// Args reads the words that would follow `pip install`.
func (r *Reader) Args(words []string) error { return r.words(words, origin{}) }

// File reads a requirements file, given by its absolute path, and those that it includes.
func (r *Reader) File(path string) error { return r.file(path, false, File) }

// Lines reads requirements that stand in another kind of file.
func (r *Reader) Lines(lines []string, file string) error {
	return r.text(strings.Join(lines, "\n"), origin{file: file, embedded: true, stage: File})
}

func (r *Reader) file(path string, constraints bool, stage Stage) error {
	if slices.Contains(r.including, path) {
		return hint.Errorf("remove the `-r` or `-c` line that closes the loop", "`%s` includes itself", path)
	}
	text, err := inputs.ReadText(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return hint.Errorf("check the path; `-r` and `-c` in a file are relative to that file",
			"cannot read the requirements file `%s`: %w", path, err)
	}
	if strings.ContainsRune(text, 0) {
		return hint.Errorf("save it as UTF-8", "the requirements file `%s` is not text", path)
	}
	r.Files, r.including = append(r.Files, path), append(r.including, path)
	defer func() { r.including = r.including[:len(r.including)-1] }()
	return r.text(text, origin{file: path, constraints: constraints, stage: stage})
}

func (r *Reader) text(text string, from origin) error {
	pending := ""
	for line := range strings.SplitSeq(text+"\n", "\n") {
		from.line++
		if start, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`); continued && !comment().MatchString(line) {
			pending += start
			continue
		}
		// Files that were joined with `cat` have byte-order marks inside.
		line, pending = strings.TrimPrefix(pending+line, "\ufeff"), ""
		if err := r.line(strings.TrimSpace(comment().ReplaceAllString(line, "")), from); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) line(line string, from origin) error {
	line, err := r.expand(line, from)
	if line == "" || err != nil {
		return err
	}
	if rest, editable := strings.CutPrefix(line, "-e "); editable && strings.Contains(rest, " ;") {
		return r.add(strings.TrimSpace(rest), true, nil, from) // `uv export` puts markers on editables
	}
	requirement, rest := line, ""
	if strings.HasPrefix(line, "-") {
		requirement, rest = "", line
	} else if at := optionsBegin().FindStringIndex(line); at != nil {
		requirement, rest = strings.TrimSpace(line[:at[0]]), line[at[0]:]
	}
	words, err := shellquote.Split(rest)
	if err != nil {
		return hint.Errorf("close the quotation", "%s: %s", from, strings.ToLower(err.Error()))
	}
	if requirement == "" {
		return r.words(words, from)
	}
	options, _, err := splitOptions(words, from)
	if err != nil {
		return err
	}
	return r.add(requirement, false, options, from)
}

// expand replaces ${NAME}. pip would leave an unset one in place, and then ask an index without its password.
func (r *Reader) expand(line string, from origin) (expanded string, err error) {
	expanded = variable().ReplaceAllStringFunc(line, func(reference string) string {
		name := reference[2 : len(reference)-1]
		value := r.Environ.Get(name)
		switch {
		case value == "" && name == "PROJECT_ROOT": // uv's and PDM's
			return r.Dirs[0]
		case value == "":
			err = hint.Errorf("export it wherever the job is submitted, cron included", "%s: the variable `%s` is not set", from, name)
		case !filepath.IsAbs(value):
			r.NoteExpanded(name, value)
		}
		return value
	})
	return expanded, err
}

func (r *Reader) words(words []string, from origin) error {
	options, requirements, err := splitOptions(words, from)
	if err != nil {
		return err
	}
	if from.stage != Argument { // on one line of a file, the index comes before the extra ones
		rank := map[string]int{"index-url": -1}
		slices.SortStableFunc(options, func(a, b Option) int { return rank[a.Name] - rank[b.Name] })
	}
	for _, option := range options {
		if err := r.option(option, from); err != nil {
			return err
		}
	}
	for _, requirement := range requirements {
		if err := r.add(requirement, false, nil, from); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) option(option Option, from origin) error {
	info, _ := exactOption(option.Name)
	path, local := LocalPath(option.Value)
	switch {
	case option.Name == "editable":
		return r.add(option.Value, true, nil, from)
	case local && (option.Name == "requirement" || option.Name == "constraint"):
		path, _ = r.locate(path, disk.Exists, from.beside(r.Dirs)...)
		stage := cmp.Or(from.stage, File)
		if from.stage == Argument && option.Name == "constraint" {
			stage = ConstraintsFile
		}
		return r.file(path, option.Name == "constraint", stage)
	case local && option.Role() == Index && option.HasValue:
		path, _ = r.locate(path, disk.Exists, from.beside(r.Dirs)...)
		option.Value = FileURL(path)
	case option.Name == "group":
		file, group, qualified := strings.Cut(option.Value, ":")
		if !qualified {
			file, group = "pyproject.toml", file
		}
		file, _ = r.locate(file, disk.Exists, r.Dirs...)
		option.Value = file + ":" + group
	case info.value == pathValue:
		option.Value, _ = r.locate(option.Value, disk.Exists, r.Dirs...)
	}
	option.From = from.stage
	r.Options = append(r.Options, option)
	return nil
}

func (r *Reader) add(text string, editable bool, options []Option, from origin) error {
	requirement := parseRequirement(text, editable)
	requirement.Options = options
	if requirement.Path != "" {
		dirs := r.Dirs
		if from.file != "" { // the parent serves `-e .` in requirements/prod.txt
			dirs = append(slices.Clone(dirs), filepath.Dir(from.file), filepath.Dir(filepath.Dir(from.file)))
		}
		var found bool
		if requirement.Path, found = r.locate(requirement.Path, installable, dirs...); !found && requirement.Marker == "" {
			return hint.Errorf("name a wheel, a source archive, or a directory with `pyproject.toml` or `setup.py`",
				"%s: there is nothing to install at `%s`", from, requirement.Path)
		}
	}
	if from.constraints {
		r.Constraints = append(r.Constraints, requirement)
	} else {
		r.Requirements = append(r.Requirements, requirement)
	}
	return nil
}
