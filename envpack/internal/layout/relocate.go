package layout

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/rewrite"
	"sparkship/envpack/internal/statcache"
	"sparkship/envpack/internal/tree"
)

// spareDir takes the programs that must not shadow the node's. It lies beside `bin`, so their $ORIGIN still holds.
const spareDir = "bin-spare"

// The node's Kerberos commands understand its ticket cache, and its Java is Spark's.
var nodePrograms = []string{"kinit", "klist", "kdestroy", "kvno", "kswitch", "kpasswd", "ktutil", "java", "javac", "jar", "keytool"}

// relocate hashes the files, and takes this host's paths and credentials out of them.
func (p *planner) relocate(ctx context.Context) error {
	bin := path.Join(p.CondaName, "bin")
	for _, t := range []*tree.Tree{p.Env, p.Code} {
		if err := t.ResolveLinks(ctx); err != nil {
			return err
		}
	}
	if err := checkCodeSize(p.Code); err != nil {
		return err
	}
	for _, t := range []*tree.Tree{p.Env, p.Code} {
		if err := t.Identify(ctx); err != nil {
			return err
		}
		for e := range t.All() {
			if e.Kind != tree.File || e.Source.Path == "" {
				continue
			}
			if err := p.relocateFile(ctx, t, e); err != nil {
				return err
			}
		}
	}
	for _, program := range nodePrograms {
		if e := p.Env.Get(path.Join(bin, program)); e != nil && e.Kind != tree.Dir {
			p.Env.Rename(e, path.Join(p.CondaName, spareDir, program))
		}
	}
	return nil
}

func (p *planner) relocateFile(ctx context.Context, t *tree.Tree, e *tree.Entry) error {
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
	case t == p.Code && e.Own:
		return p.dropPrivate(ctx, e)
	case t == p.Code:
	case strings.HasSuffix(base, ".pth") && slices.Contains(p.siteNames, dir):
		return p.relocatePth(ctx, e)
	case e.Source.Class == statcache.Script:
		return p.relocateScript(ctx, e, dir)
	}
	return nil
}

func (p *planner) relocatePth(ctx context.Context, e *tree.Entry) error {
	code, err := p.Config.Cache.Note(ctx, &e.Source, fmt.Sprintf("pth %q", p.Python.Path), func(source *io.SectionReader) (string, error) {
		return rewrite.PthCode(source, p.Python.Path)
	})
	if p.Env.Remove(e.Name); code != "" {
		p.Env.PutText(e.Name, code)
	}
	return err
}

func (p *planner) relocateScript(ctx context.Context, e *tree.Entry, dir string) error {
	interpreter, err := p.Config.Cache.Note(ctx, &e.Source, "shebang", func(source *io.SectionReader) (string, error) {
		return rewrite.ReadShebang(source).Interpreter, nil
	})
	// A system Python's prefix is /usr, which the node has too.
	ours := (p.prefix != p.base || p.Conda != "") && (tree.Within(p.prefix, interpreter) || tree.Within(p.Python.Prefix, interpreter)) ||
		p.Conda != "" && tree.Within(p.Conda, interpreter) || strings.Contains(interpreter, "_placehold")
	switch isPython := rewrite.IsPythonName(path.Base(interpreter)); {
	case isPython && (ours || dir == "bin" || dir == path.Join(baseDir, "bin")):
		e.Edit = rewrite.PythonScript(tree.Relative(dir, ""))
	case ours:
		e.Edit = rewrite.OtherScript()
	}
	return err
}
