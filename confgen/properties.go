package confgen

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

const propertySpace = " \t\f"

// ParseProperties reads a file as java.util.Properties does, then trims values as Spark does.
// The Go libraries for this format read a continued line that ends in CRLF differently from Java.
func ParseProperties(text string) (map[string]string, error) {
	properties := map[string]string{}
	for _, line := range logicalLines(text) {
		rawKey, rawValue := splitProperty(line)
		key, keyErr := unescapeProperty(rawKey)
		value, valueErr := unescapeProperty(rawValue)
		if err := errors.Join(keyErr, valueErr); err != nil {
			return nil, fmt.Errorf("property `%s`: %w", rawKey, err)
		}
		properties[key] = strings.TrimFunc(value, func(r rune) bool { return r <= ' ' && r != '\r' && r != '\n' })
	}
	return properties, nil
}

// logicalLines drops comments and blank lines, and joins lines that end in a backslash.
func logicalLines(text string) []string {
	var lines []string
	var pending string
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line = strings.TrimLeft(line, propertySpace)
		if pending == "" && (line == "" || line[0] == '#' || line[0] == '!') {
			continue
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			pending += line[:len(line)-1]
			continue
		}
		lines, pending = append(lines, pending+line), ""
	}
	if pending != "" {
		lines = append(lines, pending)
	}
	return lines
}

func splitProperty(line string) (key, value string) {
	for i := 0; i < len(line); i++ {
		if line[i] == '\\' {
			i++
		} else if strings.IndexByte("=:"+propertySpace, line[i]) >= 0 {
			value = strings.TrimLeft(line[i:], propertySpace)
			if value != "" && (value[0] == '=' || value[0] == ':') {
				value = strings.TrimLeft(value[1:], propertySpace)
			}
			return line[:i], value
		}
	}
	return line, ""
}

// unescapeProperty works on UTF-16, since two \u escapes may make one character.
func unescapeProperty(raw string) (string, error) {
	in := utf16.Encode([]rune(raw))
	var out []uint16
	for i := 0; i < len(in); i++ {
		unit := in[i]
		if unit == '\\' && i+1 < len(in) {
			i++
			unit = in[i]
			if control := strings.IndexRune("tnrf", rune(unit)); control >= 0 {
				unit = uint16("\t\n\r\f"[control])
			} else if unit == 'u' {
				digits := string(utf16.Decode(in[i+1 : min(i+5, len(in))]))
				code, err := strconv.ParseUint(digits, 16, 16)
				if err != nil || len(digits) != 4 {
					return "", errors.New(`malformed \u escape`)
				}
				unit, i = uint16(code), i+4
			}
		}
		out = append(out, unit)
	}
	return string(utf16.Decode(out)), nil
}

// FormatProperty writes one line of a properties file, such that the value stays one value.
func FormatProperty(p Property) string {
	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\f", `\f`)
	return p.Key + "=" + escape.Replace(p.Value)
}
