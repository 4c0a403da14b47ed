package layout

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/rewrite"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// spareDir takes the programs that must not shadow the node's. It lies beside `bin`, so their $ORIGIN still holds.
const spareDir = "bin-spare"

// The node's Kerberos commands understand its ticket cache, and its Java is Spark's.
var nodePrograms = []string{"kinit", "klist", "kdestroy", "kvno", "kswitch", "kpasswd", "ktutil", "java", "javac", "jar", "keytool"}

// relocate hashes the files, and takes this host's paths and credentials out of them.
func relocate(ctx context.Context, in Installation, code *tree.Tree, siteNames []string) error {
	bin := path.Join(in.CondaName, "bin")
	for _, t := range []*tree.Tree{in.Env, code} {
		if err := t.ResolveLinks(ctx); err != nil {
			return err
		}
	}
	for _, t := range []*tree.Tree{in.Env, code} {
		if err := t.Identify(ctx); err != nil {
			return err
		}
		for e := range t.All() {
			if e.Kind != tree.File || e.Source.Path == "" {
				continue
			}
			if err := in.relocateFile(ctx, t, e, siteNames); err != nil {
				return err
			}
		}
	}
	for _, program := range nodePrograms {
		if e := in.Env.Get(path.Join(bin, program)); e != nil && e.Kind != tree.Dir {
			in.Env.Rename(e, path.Join(in.CondaName, spareDir, program))
		}
	}
	return nil
}

func (in Installation) relocateFile(ctx context.Context, t *tree.Tree, e *tree.Entry, siteNames []string) error {
	dir, base := path.Split(e.Name)
	dir = strings.TrimSuffix(dir, "/")
	isMetadata := strings.HasSuffix(dir, ".dist-info") || strings.HasSuffix(dir, ".egg-info") || strings.HasSuffix(dir, "/EGG-INFO")
	switch {
	case isMetadata && rewrite.IsInstallNote(base):
		t.Remove(e.Name)
	case isMetadata && base == "RECORD":
		e.Edit = rewrite.Record()
	case isMetadata && rewrite.HoldsURLs(base) || strings.HasSuffix(base, ".egg-info"):
		e.Edit = rewrite.Metadata()
	case t != in.Env:
	case strings.HasSuffix(base, ".pth") && slices.Contains(siteNames, dir):
		return in.relocatePth(ctx, e)
	case e.Source.Class == statcache.Script:
		return in.relocateScript(ctx, e, dir)
	}
	return nil
}

func (in Installation) relocatePth(ctx context.Context, e *tree.Entry) error {
	code, err := in.Env.Cache.Note(ctx, &e.Source, fmt.Sprintf("pth %q", in.Python.Path), func(source *io.SectionReader) (string, error) {
		return rewrite.PthCode(source, in.Python.Path)
	})
	if in.Env.Remove(e.Name); code != "" {
		in.Env.PutText(e.Name, code)
	}
	return err
}

func (in Installation) relocateScript(ctx context.Context, e *tree.Entry, dir string) error {
	interpreter, err := in.Env.Cache.Note(ctx, &e.Source, "shebang "+in.Conda, func(source *io.SectionReader) (string, error) {
		name := rewrite.ReadShebang(source).Interpreter
		// Where the path would make too long a line, conda writes only the name.
		if own := path.Join(in.Conda, "bin", name); in.Conda != "" && path.Base(name) == name && disk.Exists(own) && in.rewritten()[e.Source.Hash] {
			return own, nil
		}
		return name, nil
	})
	// A system Python's prefix is /usr, which the node has too.
	ours := (in.prefix != in.base || in.Conda != "") && (disk.Within(in.prefix, interpreter) || disk.Within(in.Python.Prefix, interpreter)) ||
		in.Conda != "" && disk.Within(in.Conda, interpreter) || strings.Contains(interpreter, "_placehold")
	switch isPython := rewrite.IsPythonName(path.Base(interpreter)); {
	case isPython && (ours || dir == "bin" || dir == path.Join(baseDir, "bin")):
		e.Edit = rewrite.PythonScript(tree.Relative(dir, ""))
	case ours:
		e.Edit = rewrite.OtherScript()
	}
	return err
}
