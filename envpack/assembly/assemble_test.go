package assembly

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAFileSystemThatCannotExchangeNamesGetsALink(t *testing.T) {
	for name, unpack := range map[string]func(env string) error{
		"YARN":       func(env string) error { return os.Symlink(t.TempDir(), env) },
		"Kubernetes": func(env string) error { return os.MkdirAll(env+"/bin", 0o755) },
	} {
		container := t.TempDir()
		env := filepath.Join(container, EnvAlias)
		err := errors.Join(unpack(env), os.MkdirAll(filepath.Join(container, treeDir, "assembled"), 0o755), swapByLink(container))
		if _, missing := os.Stat(env + "/assembled"); err != nil || missing != nil {
			t.Errorf("as on %s: %v, %v", name, err, missing)
		}
	}
}

func TestAManifestOfAnotherFormatIsRefused(t *testing.T) {
	for _, text := range []string{`{"format": 2}`, `{"format": 1, "layers": [`} {
		if _, err := Parse([]byte(text)); err == nil {
			t.Errorf("%s was read", text)
		}
	}
}
