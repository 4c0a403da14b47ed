package source

import (
	"strconv"
	"strings"
)

// Facts is what a module's text says.
type Facts struct {
	SyntaxError *SyntaxError
	// Opaque marks a module that is too large or too odd to parse. Nothing else is known of it.
	Opaque bool
	// Imports holds the absolute imports, with the literal calls of import_module and __import__, in source order.
	Imports []Import
	// Relative holds the other imports. Each Module starts with its dots.
	Relative []Import
	// Strings holds the literals that could be paths, and the chains of them that `/`, `+`, join or Path make. What is
	// filled in at run time is `*`, but a directory that is filled in at the start is left out.
	Strings []string
	// UsesOwnPath means that it speaks of __file__, and UsesStat of a file's time or size.
	UsesOwnPath, UsesStat bool
	Effects
	// MayExit means that it, or a function of it, may end the program with success when it is not the main script.
	MayExit bool
}

// Effects are what some code may do that bears on later imports.
type Effects struct {
	// ChangesPath means that it may change where Python looks: by sys.path, sys.modules, an import hook or exec.
	ChangesPath bool
	// Fetches means that it, or a function of it, may bring modules that we cannot see: it starts programs, unpacks or
	// copies trees, or imports by a computed name.
	Fetches bool
	// Calls means that it calls something as it loads.
	Calls bool
}

// A SyntaxError is why Python cannot compile a module.
type SyntaxError struct {
	Line    int
	Message string
}

// An Import is one module that a statement or a call asks for.
type Import struct {
	Module string
	// Names are what `from Module import` takes. Each may be a submodule.
	Names []string
	Line  int
	// Sure means that it runs whenever the module loads, and that nothing catches its failure.
	Sure bool
	// SureInMain means the same of the module as the main script.
	SureInMain bool
	// Optional means that the code looks ready to do without: it is under `try`, `with` or a condition.
	Optional bool
	// Before is what the code above it may do.
	Before Effects
}

// decode reads a note as facts.py writes it: fields that each end in a NUL and start with a letter for their kind.
// The texts that it returns are parts of the note, which keeps a hit on many modules cheap.
func decode(note string) (facts Facts) {
	for note != "" {
		var field string
		field, note, _ = strings.Cut(note, "\x00")
		switch text := field[1:]; field[0] {
		case 's':
			facts.Strings = append(facts.Strings, text)
		case 'i':
			facts.Imports = append(facts.Imports, decodeImport(text))
		case 'r':
			facts.Relative = append(facts.Relative, decodeImport(text))
		case 'e':
			line, message := cutLine(text)
			facts.SyntaxError = &SyntaxError{line, message}
		case 'o':
			facts.Opaque = true
		case 'f':
			facts.UsesOwnPath = true
		case 't':
			facts.UsesStat = true
		case 'p':
			facts.ChangesPath = true
		case 'g':
			facts.Fetches = true
		case 'c':
			facts.Calls = true
		case 'x':
			facts.MayExit = true
		}
	}
	return facts
}

func decodeImport(text string) Import {
	certainty, before := text[0], Effects{text[1] == 'p', text[2] == 'g', text[3] == 'c'}
	line, text := cutLine(text[4:])
	module, names, _ := strings.Cut(text, " ")
	return Import{
		Module: module, Names: strings.Fields(names), Line: line, Before: before,
		Sure: certainty == 'S', SureInMain: certainty == 'S' || certainty == 'M', Optional: certainty == 'O',
	}
}

func cutLine(text string) (line int, rest string) {
	number, rest, _ := strings.Cut(text, " ")
	line, _ = strconv.Atoi(number)
	return line, rest
}
