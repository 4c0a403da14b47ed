package layout

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/internal/activation"
	"sparkship/envpack/internal/native"
	"sparkship/envpack/internal/tree"
)

//go:embed hook.py
var hook string

const (
	hookModule = "_sparkship.py"
	// The name sorts before other .pth files, which may import from anywhere on the path.
	hookPth = "00-sparkship.pth"

	// format marks an archive as ours, and gives the version of its layout.
	format = "1\n"

	startWorker = `unset BASH_ENV
exec "${SPARKSHIP_WORKER_PYTHON:-./sparkship_env/bin/python}" -m "$0" "$@"
`
)

// startup is what the hook is told. Paths begin with a mark for one of the two archives.
type startup struct {
	// first and last are sys.path before and after the standard library. The hook runs the .pth files of sites.
	first, last, sites      []string
	variables, certificates []string
}

func inEnv(name string) string { return path.Join("@ENV@", name) }

// inCode adds a directory to the code archive, and returns its place on a node.
func (p *planner) inCode(name string) string {
	p.ownsCode = true
	p.Code.AddDir(name)
	return path.Join("@CODE@", name)
}

// HookFiles names the files that the interpreter needs in order to start as it would on a node.
func (l *Layout) HookFiles() []string {
	site := path.Join("lib", path.Base(l.Stdlib), "site-packages")
	return []string{path.Join(site, hookModule), path.Join(site, hookPth)}
}

// addNodeData adds the time zones and certificate authorities that a bare node lacks.
func (p *planner) addNodeData(ctx context.Context) error {
	var zoneDirs []string
	if p.Python.TZPath != "" { // it is empty before Python 3.9, which has no zoneinfo
		zoneDirs = append([]string{path.Join(p.base, "share/zoneinfo")}, filepath.SplitList(p.Python.TZPath)...)
	}
	zones, err := p.addFirst(ctx, zoneDirs, path.Join(OwnDir, "zoneinfo"), func(dir, base string) bool {
		return dir == "" && (base == "posix" || base == "right" || base == "localtime")
	})
	if err != nil {
		return err
	}
	if zones != "" {
		p.startup.variables = append(p.startup.variables, "PYTHONTZPATH="+zones)
	}
	bundles := []string{
		path.Join(p.base, "ssl/cacert.pem"), path.Join(p.prefix, OwnDir, "cacert.pem"),
		"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
	}
	bundle, err := p.addFirst(ctx, bundles, path.Join(OwnDir, "cacert.pem"), nil)
	if bundle != "" {
		p.startup.certificates = []string{bundle}
	}
	return err
}

// addFirst returns the place on a node of the first of sources that exists, adding it as name if it does not travel yet.
func (p *planner) addFirst(ctx context.Context, sources []string, name string, skip func(dir, base string) bool) (string, error) {
	at := slices.IndexFunc(sources, exists)
	if at < 0 {
		return "", nil
	}
	if name, ok := p.Env.Locate(sources[at]); ok {
		return inEnv(name), nil
	}
	return inEnv(name), p.Env.Mount(ctx, tree.Mount{Source: sources[at], Name: name, Skip: skip})
}

func (p *planner) addHook() {
	moved := func(value string) string { return strings.ReplaceAll(value, activation.Prefix, inEnv(p.CondaName)) }
	variables := append(mapped(p.activation.Variables, moved), p.carriedVariables()...)
	for _, pair := range variables {
		name, _, _ := strings.Cut(pair, "=")
		p.Variables = append(p.Variables, name)
	}
	programs := append(mapped(p.activation.Path, moved), inEnv("bin"))
	var anchor []string
	if p.Conda != "" {
		variables = append(variables, "CONDA_PREFIX="+inEnv(p.CondaName))
		anchor = []string{native.Anchor, inEnv(p.CondaName)}
	}
	if p.CondaName != "" {
		programs = append(programs, inEnv(path.Join(p.CondaName, "bin")))
	}
	var spare []string
	if name := path.Join(p.CondaName, spareDir); p.Env.Get(name) != nil {
		spare = []string{inEnv(name)}
	}

	files := p.HookFiles()
	if own := inEnv(path.Dir(files[0])); !slices.Contains(p.startup.first, own) && !slices.Contains(p.startup.last, own) {
		p.startup.last = append(p.startup.last, own)
	}
	p.Env.PutText(files[0], hook)
	p.Env.PutText(files[1], fmt.Sprintf(
		"import _sparkship; _sparkship.start(first=%s, last=%s, sites=%s, variables=%s, certificates=%s, programs=%s, spare_programs=%s, anchor=%s)\n",
		literal(p.startup.first), literal(p.startup.last), literal(p.startup.sites),
		literal(append(variables, p.startup.variables...)), literal(p.startup.certificates), literal(programs), literal(spare),
		literal(anchor)))
	p.Env.PutText(path.Join(OwnDir, "format"), format)
	p.Env.PutText(path.Join(OwnDir, "start-worker.sh"), startWorker)
}

// carriedVariables are those of an archive of ours that is packed again, whose activation scripts did not travel.
func (p *planner) carriedVariables() []string {
	carried := slices.DeleteFunc(slices.Clone(p.Python.Variables), func(pair string) bool {
		return strings.HasPrefix(pair, "CONDA_PREFIX=") || strings.HasPrefix(pair, "PYTHONTZPATH=")
	})
	if exists(path.Join(p.prefix, OwnDir)) {
		return carried
	}
	return mapped(carried, func(pair string) string { return strings.ReplaceAll(pair, inEnv(""), inEnv(p.CondaName)) })
}

// literal writes a Python list of bytes, in ASCII, which no locale can misread.
func literal(values []string) string {
	return "[" + strings.Join(mapped(values, func(value string) string {
		text := []byte("b'")
		for _, c := range []byte(value) {
			if c < ' ' || c > '~' || c == '\'' || c == '\\' {
				text = fmt.Appendf(text, `\x%02x`, c)
			} else {
				text = append(text, c)
			}
		}
		return string(text) + "'"
	}), ", ") + "]"
}
