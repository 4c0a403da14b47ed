package tree

import (
	"os"
	"strings"
	"testing"
)

func TestTooManyEntriesAreRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(dir+"/one/two", 0o755); err != nil {
		t.Fatal(err)
	}
	for found, refused := range map[int64]bool{1_999_998: false, 1_999_999: true} {
		tree := New(Config{Workers: 1})
		tree.count.Store(found)
		err := tree.Mount(t.Context(), Mount{Source: dir})
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "2 million entries") {
			t.Errorf("two entries after %d: %v", found, err)
		}
	}
}
