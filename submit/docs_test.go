package submit

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	project := os.DirFS("..")
	var source strings.Builder
	err := fs.WalkDir(project, ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			text, err := fs.ReadFile(project, path)
			source.Write(text)
			return err
		}
		return err
	})
	page, pageErr := fs.ReadFile(project, "docs/troubleshooting.md")
	if err != nil || pageErr != nil {
		t.Fatal(err, pageErr)
	}
	rows := regexp.MustCompile("(?m)^\\| `([^|]+)` \\|").FindAllStringSubmatch(string(page), -1)
	if len(rows) == 0 {
		t.Fatal("the page quotes no message")
	}
	for _, row := range rows {
		for message := range strings.SplitSeq(row[1], "`, `") {
			if !strings.Contains(source.String(), message) {
				t.Errorf("no message has the words %q", message)
			}
		}
	}
}
