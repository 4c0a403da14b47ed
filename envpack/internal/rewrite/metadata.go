// Package rewrite takes this host's paths and credentials out of the text files of an environment.
package rewrite

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/tree"
	"sparkship/internal/redact"
)

// IsInstallNote knows the files of a dist-info directory that say how, when or from where it was installed.
func IsInstallNote(base string) bool {
	return base == "direct_url.json" || base == "provenance_url.json" || base == "REQUESTED" || base == "uv_cache.json" || base == "uv_build.json"
}

// HoldsURLs knows the metadata files in which a requirement can name a URL.
func HoldsURLs(base string) bool {
	return base == "METADATA" || base == "PKG-INFO" || base == "requires.txt" || base == "dependency_links.txt"
}

// Metadata redacts the URLs in a package's metadata.
func Metadata() *tree.Edit {
	return editLines("metadata", func(lines []string) []string {
		for i, line := range lines {
			lines[i] = redact.StripURLs(line)
		}
		return lines
	})
}

// Record rewrites a RECORD: no bytecode, no install notes, one order, and no hash of a file that we change.
// changed names such files beyond those that every install has.
func Record(changed ...string) *tree.Edit {
	return editLines(fmt.Sprintf("record %.8x", sha256.Sum256([]byte(strings.Join(changed, "\x00")))), func(lines []string) (kept []string) {
		for _, line := range lines {
			field, name := recordedName(line)
			switch base := path.Base(name); {
			case name == "" || strings.Contains(name, "__pycache__/") || IsInstallNote(base):
			case strings.HasPrefix(name, "../") || strings.HasPrefix(name, "bin/") || HoldsURLs(base) || slices.Contains(changed, name) ||
				!strings.Contains(name, "/") && (strings.HasSuffix(name, ".pth") || strings.Contains(name, "editable")):
				kept = append(kept, field+",,\n")
			default:
				kept = append(kept, strings.TrimRight(line, "\r\n")+"\n")
			}
		}
		slices.Sort(kept)
		return kept
	})
}

// Recorded lists the files that a RECORD names.
func Recorded(source io.Reader) ([]string, error) {
	lines, err := readLines(source)
	var names []string
	for _, line := range lines {
		if _, name := recordedName(line); name != "" {
			names = append(names, name)
		}
	}
	return names, err
}

// recordedName returns the first of a line's three fields, as written and as meant.
func recordedName(line string) (field, name string) {
	field = strings.TrimRight(line, "\r\n")
	for range 2 {
		field = field[:max(0, strings.LastIndexByte(field, ','))]
	}
	if quoted, ok := strings.CutPrefix(field, `"`); ok {
		return field, strings.ReplaceAll(strings.TrimSuffix(quoted, `"`), `""`, `"`)
	}
	return field, field
}

// PthCode returns the lines of a .pth file that are code, less any that quote one of the paths in moved.
// The start-up hook sets the whole of sys.path, so lines that name directories have no more to do.
func PthCode(source io.Reader, moved []string) (string, error) {
	lines, err := readLines(source)
	var code strings.Builder
	for _, line := range lines {
		line = strings.TrimRight(strings.TrimPrefix(line, "\ufeff"), "\r\n")
		quotesMoved := slices.ContainsFunc(moved, func(dir string) bool {
			return slices.ContainsFunc([]string{`'%s'`, `"%s"`, `'%s/'`, `"%s/"`}, func(form string) bool {
				return strings.Contains(line, fmt.Sprintf(form, dir))
			})
		})
		if (strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "import\t")) && !quotesMoved {
			code.WriteString(line + "\n")
		}
	}
	return code.String(), err
}

func editLines(key string, change func([]string) []string) *tree.Edit {
	return &tree.Edit{Key: key, Apply: func(source *io.SectionReader) (io.Reader, error) {
		lines, err := readLines(source)
		return strings.NewReader(strings.Join(change(lines), "")), err
	}}
}

// The RECORD of the largest packages is a few megabytes.
const maxText = 32 << 20

func readLines(source io.Reader) ([]string, error) {
	text, err := io.ReadAll(io.LimitReader(source, maxText+1))
	if len(text) > maxText {
		return nil, errors.New("it is over 32 MiB, too large for package metadata")
	}
	return slices.Collect(strings.Lines(string(text))), err
}
