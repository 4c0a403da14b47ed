package rewrite

import (
	"bufio"
	"io"
	"path"
	"strings"

	"sparkship/envpack/internal/tree"
	"sparkship/internal/lazy"
)

// Shebang is how a script asks to be run.
type Shebang struct {
	// Interpreter is a path, or a bare name if the script searches PATH for it.
	Interpreter, Flags string
	length             int64  // of the lines that say so
	coding             string // the source encoding's declaration, if it follows them
}

var (
	flagsOnly = lazy.Regexp(`^(-[A-Za-z0-9]+ ?)*$`)
	coding    = lazy.Regexp(`^[ \t]*#.*coding[:=][^\n]*\n`)
	// pip, uv and conda go through the shell when the interpreter's path is long, has a space or is relative.
	shellForm = lazy.Regexp(`^#!/bin/sh\n'''exec' (.*python[0-9.]*[dmt]?)['"]*((?: -\w+)*) "\$0" "\$@"(?:\n'| #)? ?'''\n`)
	ownForm   = lazy.Regexp(`^#!/bin/sh\n([^\f\n]*\n)?\f#/ [^\n]*/bin/python"((?: -\w+)*) "\$0" "\$@"\n`)
)

// ReadShebang parses the start of a script.
func ReadShebang(source *io.SectionReader) Shebang {
	peeked, _ := bufio.NewReaderSize(io.NewSectionReader(source, 0, source.Size()), 8<<10).Peek(8 << 10)
	head := string(peeked)
	var s Shebang
	if match := ownForm().FindStringSubmatch(head); match != nil {
		return Shebang{Interpreter: "python", Flags: strings.TrimSpace(match[2]), length: int64(len(match[0])), coding: match[1]}
	}
	if match := shellForm().FindStringSubmatch(head); match != nil {
		s = Shebang{Interpreter: "python", Flags: strings.TrimSpace(match[2]), length: int64(len(match[0]))}
	} else if line, _, ok := strings.Cut(head, "\n"); ok {
		s = parseLine(strings.TrimPrefix(line, "#!"))
		s.length = int64(len(line) + 1)
	}
	s.coding = coding().FindString(head[s.length:])
	s.length += int64(len(s.coding))
	return s
}

func parseLine(line string) Shebang {
	words := strings.Fields(line)
	if len(words) > 1 && path.Base(words[0]) == "env" {
		if words = words[1:]; len(words) > 1 && words[0] == "-S" {
			words = words[1:]
		}
	}
	// Old installers write a path with spaces as it is.
	for i, word := range words {
		if IsPythonName(path.Base(strings.Trim(word, `"`))) && (i == 0 || strings.Contains(word, "/")) {
			return Shebang{Interpreter: strings.Trim(strings.Join(words[:i+1], " "), `"`), Flags: strings.Join(words[i+1:], " ")}
		}
	}
	if len(words) == 0 {
		return Shebang{}
	}
	return Shebang{Interpreter: words[0], Flags: strings.Join(words[1:], " ")}
}

// IsPythonName reports whether base is what a Python interpreter is called.
func IsPythonName(base string) bool {
	version, ok := strings.CutPrefix(base, "python")
	return ok && strings.Trim(strings.TrimRight(version, "dmt"), "0123456789.") == ""
}

// PythonScript makes a script run on the archive's interpreter. root is the way from its directory to the archive's top.
//
// To Python the new line is a comment after a form feed, so docstrings and `from __future__` keep their place.
// To the shell it is a command that cannot be found, and then the exec.
func PythonScript(root string) *tree.Edit {
	return replaceShebang("python script "+root, func(s Shebang) string {
		flags := ""
		if s.Flags != "" && flagsOnly().MatchString(s.Flags) {
			flags = " " + s.Flags
		}
		top := `"${s%/*}/` + root
		return "#!/bin/sh\n" + s.coding + "\f#/ 2>/dev/null; s=$0; [ -d " + top + `/.sparkship" ] || s=$(readlink -f "$0"); ` +
			"exec " + top + `/bin/python"` + flags + ` "$0" "$@"` + "\n"
	})
}

// OtherScript makes a script find its interpreter, such as the environment's perl, on PATH.
func OtherScript() *tree.Edit {
	return replaceShebang("other script", func(s Shebang) string {
		return "#!/usr/bin/env " + path.Base(s.Interpreter) + "\n" + s.coding
	})
}

func replaceShebang(key string, header func(Shebang) string) *tree.Edit {
	return &tree.Edit{Key: key, Apply: func(source *io.SectionReader) (io.Reader, error) {
		s := ReadShebang(source)
		return io.MultiReader(strings.NewReader(header(s)), io.NewSectionReader(source, s.length, source.Size()-s.length)), nil
	}}
}
