package elffile

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

func TestMovePrefixChangesOnlyWhatCondaPadded(t *testing.T) {
	const from, to = "/env", "/a/longer/prefix"
	padded := func(text string) string {
		return text + strings.Repeat(`\0`, strings.Count(text, from)*(placeholderLength-len(from)))
	}
	dir := t.TempDir()
	// The filler puts the first string across two of the pieces in which a section is searched.
	for filler := 64<<10 - 36; filler < 64<<10; filler += 2 {
		source := fmt.Sprintf(`int puts(const char *);
const struct { char filler[%d], list[600], plain[32], header[300]; } s = {"x", "%s", "/env/plain\0and more", "%s"};
int main(void) { puts(s.list), puts(s.plain), puts(s.plain + 11), puts(s.header); }`,
			filler, padded("/env/share:/usr/share:/env/etc"), padded("/env/include/a.h"))
		if err := os.WriteFile(dir+"/main.c", []byte(source), 0o644); err != nil {
			t.Fatal(err)
		}
		content := shell(t, dir, "cc main.c -o program; cat program")
		moved, differs := MovePrefix(sectionOf([]byte(content)), from, to)
		edited, err := io.ReadAll(moved)
		if err == nil {
			err = os.WriteFile(dir+"/program", edited, 0o755)
		}
		if err != nil || !differs {
			t.Fatalf("differs: %t, error: %v", differs, err)
		}
		want := to + "/share:/usr/share:" + to + "/etc\n/env/plain\nand more\n/env/include/a.h\n"
		if got := shell(t, dir, "./program"); got != want {
			t.Errorf("after a filler of %d it prints %q", filler, got)
		}
	}
}
