package project

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"sparkship/envpack/internal/marks"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/redact"
)

// A Reason says why something stays behind, in words that follow "because".
type Reason string

// These leave a placeholder.
const (
	Ignored    Reason = "git ignores it"
	Large      Reason = "it is over 16 MiB"
	Log        Reason = "it is a log"
	Credential Reason = "it looks like a credential"
	Unreadable Reason = "you cannot read it"
	Unnamed    Reason = "it is in no project that travels whole, and the job neither imports nor names it"
	FarLink    Reason = "it links to a home, another repository or too much"
)

// These leave nothing.
const (
	Excluded    Reason = "it is excluded"
	Litter      Reason = "it belongs to version control or to a tool"
	Environment Reason = "it is an environment"
	Foreign     Reason = "another user put it in a common directory"
	Installed   Reason = "it travels with the environment"
	IsData      Reason = "it travels as data"
)

func (r Reason) leavesNothing() bool {
	return slices.Contains([]Reason{Excluded, Litter, Environment, Foreign, Installed, IsData}, r)
}

// A larger file is a data set, unless it lies in a package.
const maxFile = 16 << 20

// A claim is the ground on which something is taken. Each overrides more of the rules than the one before.
type claim byte

const (
	asFound claim = iota + 1
	// asImported takes a module that git ignores.
	asImported
	// asPackaged takes whatever git ignores, and large files.
	asPackaged
	// asInstalled takes what a library's tests or a cloud's client may well hold: names and texts like those of credentials.
	asInstalled
)

// traits are what the rules need to know of an item.
type traits struct {
	// final is a reason that no claim overrides.
	final Reason
	// named means that `include` matches the item itself, and included that it matches it or a directory above.
	named, included bool
	ignored         bool
	// secretName is a hint that holds unless the item is a package's own; amongSecrets is that hint from a directory.
	secretName, amongSecrets bool
}

func (p *Picker) traitsOf(it *item, exposed bool) (t traits) {
	d, base, name := it.dir, it.Name, ""
	if len(p.Config.Exclude)+len(p.Config.Include) > 0 {
		name = path.Join(d.name, base)
	}
	var above traits
	if d.self != nil {
		above = d.self.traits
	}
	t.named = p.Config.Include.Match(name, it.path())
	t.included = t.named || above.included
	t.ignored = d.rules.Covers(base, it.Kind == tree.Dir)
	t.amongSecrets = !t.named && (above.amongSecrets && !d.isPackage || it.isDir && redact.IsSecretDirectory(base))
	t.secretName = !it.isDir && !isModule(base) && (t.amongSecrets || redact.IsNamedLikeSecret(base))
	switch {
	case p.Config.Exclude.Match(name, it.path()):
		t.final = Excluded
	case exposed && disk.Planted(it.path(), p.Job.Script):
		t.final = Foreign
	case above.final != "" && above.final != IsData:
		t.final = above.final
	case it.isDir && p.Data[it.path()] != "" && !p.holdsRoot(it.path()):
		t.final = IsData
	case it.isDir && slices.Contains(p.Job.Never, it.path()), marks.IsVersionControl(base), base == "__pycache__", base == "direct_url.json":
		t.final = Litter
	case t.named:
	case d.isEnvironment && (d.self != nil || marks.IsEnvironmentPart(base)):
		t.final = Environment
	case marks.IsLitter(base) || slices.Contains(p.Host.Framework.Droppings, base) || base == "node_modules" && t.ignored:
		t.final = Litter
	case redact.IsSecretFile(base, true):
		t.final = Credential
	}
	if t.final == "" && it.Kind == tree.File && it.Source.Stat.Mode&0o004 == 0 && unix.Access(it.path(), unix.R_OK) != nil {
		t.final = Unreadable
	}
	return t
}

// stays returns why an item does not travel under a claim, or "".
func (it *item) stays(c claim) Reason {
	packaged := c >= asPackaged || it.dir.inPackage || it.dir.inMetadata() || isMetadata(it.Name)
	switch {
	case it.final != "":
		return it.final
	case it.named || c == asInstalled:
		return ""
	case it.secretName && (it.ignored || !packaged):
		return Credential
	case it.included:
		return ""
	case !it.isDir && isLog(it.Name):
		return Log
	case packaged || c == asImported && isModule(it.Name):
		return ""
	case it.ignored:
		return Ignored
	case !it.isDir && it.size > maxFile:
		return Large
	}
	return ""
}

func (d *dir) inMetadata() bool {
	return d.self != nil && (isMetadata(d.self.Name) || d.self.dir.inMetadata())
}

// isModule also takes names that only importlib can load, such as `01-load.py`.
func isModule(base string) bool {
	extension := path.Ext(base)
	return base[0] != '.' && (extension == ".py" || extension == ".pyc" || extension == ".so")
}

// isMetadata knows what an installer keeps beside a package.
func isMetadata(base string) bool {
	extension := path.Ext(base)
	return extension == ".egg-info" || extension == ".dist-info" || extension == ".libs" || extension == ".egg-link"
}

// isLog knows rotated logs too, as `job.log.3.gz` and `job.log-20260101`.
func isLog(base string) bool {
	base = strings.TrimRight(strings.TrimSuffix(strings.ToLower(base), ".gz"), "0123456789-_.")
	return strings.HasSuffix(base, ".log") || base == "nohup.out"
}

func isIdentifier(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
