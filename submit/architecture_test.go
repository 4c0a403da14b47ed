package submit

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestArchitectureNamesEveryPackage(t *testing.T) {
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	listing, err := exec.Command("go", "list", "-find", "sparkship/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := strings.Fields(strings.NewReplacer("sparkship\n", "main.go\n", "sparkship/", "").Replace(string(listing)))
	var named []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(string(page), -1) {
		named = append(named, row[1])
		if !slices.Contains(packages, row[1]) {
			t.Errorf("docs/architecture.md has a row for `%s`, which is no package", row[1])
		}
	}
	for _, name := range packages {
		if !slices.Contains(named, name) {
			t.Errorf("docs/architecture.md has no row for `%s`", name)
		}
	}
}
