package layout

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/fault"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/redact"
	"sparkship/internal/statcache"
)

// A larger file is a data set rather than a module's settings.
const maxNamedFile = 16 << 20

// addNamedFiles deals with the files outside any package that modules open by way of `__file__`. Many readers take a
// missing file for an empty one, so each either travels or gets a notice.
func (g *guesser) addNamedFiles(ctx context.Context) error {
	roots, err := g.importRoots(ctx)
	if err != nil {
		return err
	}
	for _, root := range roots {
		if !root.words[ownPath] {
			continue
		}
		parts, unsure := root.named("")
		parts, unsure = g.filesLeft(root, parts), g.filesLeft(root, unsure)
		for _, part := range parts {
			if g.isNoModulesData(root, part) {
				unsure = append(unsure, part)
			} else if err := g.addNamedFile(ctx, path.Join(root.dir, part), path.Join(root.name, part)); err != nil {
				return err
			}
		}
		if len(unsure) > 0 {
			g.Code.Notice(fmt.Errorf("left out what a module may open outside the packages of `%s`, such as `%s`; move what the job needs into a package",
				root.dir, unsure[0]))
		}
	}
	return nil
}

// filesLeft keeps the parts that are files, and that neither travel already nor are excluded.
func (g *guesser) filesLeft(root *importRoot, parts []string) []string {
	return slices.DeleteFunc(parts, func(part string) bool {
		source, name := path.Join(root.dir, part), path.Join(root.name, part)
		if g.Code.Get(name) != nil || g.Code.Exclude.Match(name, source) {
			return true
		}
		info, err := os.Stat(source)
		return err != nil || !info.Mode().IsRegular()
	})
}

// isNoModulesData knows the installers' files, whose URLs may hold tokens. A project sends modules that the job may never
// import, so the data and the git-ignored files that they name stay too.
func (g *guesser) isNoModulesData(root *importRoot, part string) bool {
	top, _, _ := strings.Cut(part, "/")
	base := path.Base(part)
	return slices.Contains([]string{"pyproject.toml", "setup.cfg", "tox.ini", "Pipfile", "environment.yml", "environment.yaml"}, base) ||
		strings.HasPrefix(part, "requirements") || strings.HasPrefix(base, "pylock.") || path.Ext(base) == ".lock" ||
		!root.ofScript && (slices.Contains(dataPlaces, top) || g.git.Ignore(path.Join(root.dir, part), false))
}

func (g *guesser) addNamedFile(ctx context.Context, source, name string) error {
	const leftOut = "left out `%s`, which a module names, as "
	switch stat, _ := statcache.Of(source); {
	case strings.HasPrefix(path.Base(name), ".env") || redact.IsNamedLikeSecret(path.Base(name)):
		g.Code.Notice(fault.New(fault.SecretLeft, leftOut+"it looks like credentials", source))
	case stat.Size > maxNamedFile:
		g.Code.Notice(fault.New(fault.LargeFileLeft, leftOut+"it is over 16 MiB", source))
	default:
		return g.Code.Adopt(ctx, tree.Mount{Source: source, Name: name, Own: true})
	}
	return nil
}
