package inputs

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Spell writes a value from a TOML or YAML file in one way, with each string between quotes.
func Spell(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if encoder.Encode(value) != nil {
		return fmt.Sprintf("%q", value)
	}
	return text.String()
}

// declaration keeps what a pyproject.toml says of dependencies, and of where they come from.
func declaration(text string) string {
	var file struct {
		Project map[string]any
		Groups  any `toml:"dependency-groups"`
		Tool    struct{ Poetry, UV, PDM, Pixi map[string]any }
	}
	if toml.Unmarshal([]byte(text), &file) != nil {
		return text
	}
	kept := []string{"name", "requires-python", "dynamic", "extras", "source", "sources", "index", "workspace", "resolution"}
	for _, table := range []map[string]any{file.Project, file.Tool.Poetry, file.Tool.UV, file.Tool.PDM} {
		maps.DeleteFunc(table, func(name string, _ any) bool {
			return !strings.Contains(name, "dependencies") && !slices.Contains(kept, name)
		})
	}
	delete(file.Tool.Pixi, "tasks")
	return Spell(file)
}

// SyntaxHint is the hint for text that does not parse: usual, unless the text holds a likely cause that nobody can see.
func SyntaxHint(text, usual string) string {
	if !utf8.ValidString(text) {
		return "save the file as UTF-8"
	}
	if before, _, found := strings.Cut(text, "\u00a0"); found {
		return fmt.Sprintf("line %d has a no-break space, as text copied from a web page does: type a plain space", strings.Count(before, "\n")+1)
	}
	return usual
}

// ReadText reads a text file, with or without a byte-order mark, and ends its lines with "\n".
func ReadText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n"), err
}
