package layout

import (
	"context"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"

	"sparkship/envpack/internal/tree"
)

// scriptDir holds the script's modules in the code archive. The hook is told of it by the job's variable, so that jobs
// with and without such modules share one environment archive.
const scriptDir = "script"

// Script is a job's main file, whose directory Python searches first.
type Script struct {
	Path string
	// Has reports whether the job brings a module by other means.
	Has func(module string) bool
}

// addScriptModules adds what the script imports from its own directory, and what that imports in turn. Nothing else
// there travels: the directory may be a home, or hold a hundred other jobs.
func (p *planner) addScriptModules(ctx context.Context) error {
	script := resolved(p.Script.Path)
	dir := path.Dir(script)
	if p.Script.Path == "" || len(p.placed[dir]) > 0 {
		return nil
	}
	entries, _ := os.ReadDir(dir) // Python passes over what it may not list.
	unclaimed := map[string][]os.DirEntry{}
	for _, entry := range entries {
		module, _, _ := strings.Cut(entry.Name(), ".")
		unclaimed[module] = append(unclaimed[module], entry)
	}
	read := map[string]bool{}
	for sources := []string{script}; len(sources) > 0; sources = sources[1:] {
		for _, module := range importedBy(sources[0]) {
			candidates := unclaimed[module]
			delete(unclaimed, module)
			switch {
			case len(candidates) == 0 || isSparks(module):
			case p.Script.Has(module):
				sources = append(sources, path.Join(dir, module+".py"))
			default:
				if err := p.addScriptModule(ctx, dir, candidates); err != nil {
					return err
				}
			}
		}
		if len(sources) > 1 {
			continue
		}
		for e := range p.Code.All() {
			if tree.Within(scriptDir, e.Name) && e.Kind == tree.File && path.Ext(e.Name) == ".py" && !read[e.Name] {
				read[e.Name], sources = true, append(sources, e.Source.Path)
			}
		}
	}
	return nil
}

func (p *planner) addScriptModule(ctx context.Context, dir string, entries []os.DirEntry) error {
	parts, err := p.importables(dir, entries)
	if err != nil {
		return err
	}
	for _, part := range parts {
		source := resolved(path.Join(dir, part))
		_, inEnv := p.Env.Locate(source)
		if _, inCode := p.Code.Locate(source); inEnv || inCode {
			continue
		}
		p.inCode(scriptDir)
		p.ScriptModules = true
		if err := p.addOwn(ctx, dir, part, scriptDir); err != nil {
			return err
		}
	}
	return nil
}

const identifier = `[\pL\pN_]+`

// A match in a string only ships one module more.
var (
	importStatement = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\bfrom\s+(` + identifier + `|\.)\S*\s*import\b|\bimport\s+([\pL\pN_., \t]+)`)
	})
	// The first word of the module's name or, if that is relative, of its package's.
	importCall = sync.OnceValue(func() *regexp.Regexp {
		const argument = `\s*(?:\w+\s*=\s*)?f?['"]`
		return regexp.MustCompile(`(?:import_module|__import__)\((?:` + argument + `\.[^,)]*,)?` + argument + `(` + identifier + `)`)
	})
)

// importedBy returns the top-level modules that a source file names in its imports. Reading it here spares a Python start.
func importedBy(source string) (modules []string) {
	if info, err := os.Stat(source); err != nil || !info.Mode().IsRegular() || info.Size() > maxCode {
		return nil
	}
	content, _ := os.ReadFile(source) // Spark, or packing, reports a file that cannot be read.
	text := strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(string(content))
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "import") || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for _, match := range importStatement().FindAllStringSubmatch(line, -1) {
			for item := range strings.SplitSeq(match[1]+match[2], ",") {
				if module, _, _ := strings.Cut(strings.Join(strings.Fields(item), "."), "."); module != "" {
					modules = append(modules, module)
				}
			}
		}
	}
	if strings.Contains(text, "import_module(") || strings.Contains(text, "__import__(") { // The search is slow.
		for _, match := range importCall().FindAllStringSubmatch(text, -1) {
			modules = append(modules, match[1])
		}
	}
	return modules
}
