package pyproject

import (
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/internal/hint"
	"sparkship/internal/lazy"
)

const (
	blockStart = "# /// script"
	blockEnd   = "# ///"
)

var nearStart = lazy.Regexp(`(?i)^#[\s\p{Zs}]*///[\s\p{Zs}]*script[\s\p{Zs}]*$`)

// InlineBlock returns the TOML text of a script's PEP 723 metadata.
func InlineBlock(script string) (block string, found bool, err error) {
	text, err := inputs.ReadText(script)
	if err != nil || !strings.Contains(text, "///") {
		return "", false, err
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t")
	}
	start := slices.Index(lines, blockStart)
	if start < 0 {
		if near := slices.IndexFunc(lines, nearStart().MatchString); near >= 0 {
			return "", false, hint.Errorf("write exactly `"+blockStart+"`, with plain spaces", "line %d of `%s` is almost the start of inline metadata", near+1, script)
		}
		return "", false, nil
	}
	var content []string
	end := -1
	for i, line := range lines[start+1:] {
		if line == blockEnd {
			end = i // the last one in the comment counts
		} else if line == "" && end >= 0 || line != "" && line[0] != '#' {
			break
		}
		content = append(content, strings.TrimPrefix(strings.TrimPrefix(line, "#"), " "))
	}
	// PEP 723 would pass over a block that is not closed, and the job would run without its dependencies.
	if end < 0 {
		return "", false, hint.Errorf("start each of its lines with `#`, and end it with a line `# ///`",
			"the inline metadata at line %d of `%s` is not closed", start+1, script)
	}
	if slices.Contains(lines[start+1:], blockStart) {
		return "", false, hint.Errorf("merge them into one", "`%s` has two blocks of inline metadata", script)
	}
	// Blank lines in front keep the line numbers of errors right.
	return strings.Repeat("\n", start+1) + strings.Join(content[:end], "\n"), true, nil
}

// InlineMetadata reads a script's PEP 723 metadata. It is nil if there is none.
func InlineMetadata(script string) (Table, error) {
	block, found, err := InlineBlock(script)
	if !found {
		return nil, err
	}
	return Parse(block, "`"+script+"`")
}
