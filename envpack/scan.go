package envpack

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/rs/zerolog"

	"sparkship/envpack/internal/bytecode"
	"sparkship/envpack/internal/environ"
	"sparkship/envpack/internal/fault"
	"sparkship/envpack/internal/layout"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/statcache"
	"sparkship/envpack/internal/tree"
)

// An edge node is shared, and beyond this many threads reading the files is the limit.
const defaultMaxWorkers = 8

// Script is a job's main file, and what the job has Spark send.
type Script = layout.Script

// Options steer a scan.
type Options struct {
	// CacheDir is sparkship's private cache directory; scans keep what they learn under `scan/`.
	CacheDir string
	// Environ is the caller's environment. Exclude holds globs that are left out.
	Environ, Exclude []string
	// Script, if it has a Path, adds the modules beside it that it imports.
	Script Script
	// NodeGlibc, such as "2.28", refuses an environment that needs a newer glibc.
	NodeGlibc string
	// Workers caps the threads that hash and compress; 0 means one for each core, up to 8.
	Workers int
	Log     zerolog.Logger
	// Progress is told how many bytes have been hashed. It may be nil.
	Progress func(done, total int64)
}

func (o Options) cache(part string) string { return filepath.Join(o.CacheDir, "scan", part) }

func (o Options) workers() int {
	return cmp.Or(max(o.Workers, 0), min(runtime.GOMAXPROCS(0), defaultMaxWorkers))
}

// quiet returns the options for a second look at the same files.
func (o Options) quiet() Options {
	o.Log, o.Progress = zerolog.Nop(), nil
	return o
}

// treeConfig opens the stat cache of whatever lies at source.
func (o Options) treeConfig(source string, notice func(string)) (tree.Config, error) {
	exclude, err := tree.ParsePatterns(o.Exclude)
	home, _ := filepath.EvalSymlinks(environ.Get(o.Environ, "HOME"))
	return tree.Config{
		Cache:   statcache.Open(statcache.Path(o.cache("files"), source), o.workers()),
		Exclude: exclude, Home: home, Workers: o.workers(), Progress: o.Progress,
		Notice: func(format string, args ...any) { notice(fmt.Sprintf(format, args...)) },
	}, err
}

func (o Options) save(cache *statcache.Cache) {
	if err := cache.Save(); err != nil {
		o.Log.Debug().Err(err).Msg("the next scan will hash every file again")
	}
}

// Scan names everything that env can import. If nothing has changed it only stats files, and starts no program.
func Scan(ctx context.Context, env Env, options Options) (*Bundle, error) {
	b := &Bundle{source: env, options: options}
	config, err := options.treeConfig(env.Python, func(notice string) { b.Notices = append(b.Notices, notice) })
	if err != nil {
		return nil, err
	}
	if _, err := Open(env.Python); err != nil {
		return nil, err
	}
	if b.python, err = probe.Ask(ctx, env.Python, options.Environ, options.cache("interpreters")); err != nil {
		return nil, err
	}
	b.layout, err = layout.Plan(ctx, layout.Request{
		Python: b.python, Environ: options.Environ, Script: options.Script, CacheDir: options.cache(""), Config: config,
	})
	if err != nil {
		return nil, err
	}
	if b.Env, err = b.snapshot(ctx, b.layout.Env, func(again *Bundle) *Snapshot { return again.Env }); err != nil {
		return nil, err
	}
	if b.layout.Code != nil {
		if b.Code, err = b.snapshot(ctx, b.layout.Code, func(again *Bundle) *Snapshot { return again.Code }); err != nil {
			return nil, err
		}
	}
	options.save(config.Cache)
	b.PythonVersion, b.Glibc, b.Arch, b.ShippedPaths = b.python.Version, b.layout.Linker.Glibc(), b.layout.Linker.Arch(), b.layout.ShippedPaths
	for _, notice := range b.Notices {
		options.Log.Debug().Msg(notice)
	}
	if options.NodeGlibc != "" {
		if err := b.layout.Linker.RequireGlibc(options.NodeGlibc); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *Bundle) snapshot(ctx context.Context, t *tree.Tree, pick func(*Bundle) *Snapshot) (*Snapshot, error) {
	entries, err := t.Finish(ctx)
	if err != nil {
		return nil, err
	}
	return b.newSnapshot(entries, pick), nil
}

// newSnapshot takes the function that picks the same snapshot from a later scan.
func (b *Bundle) newSnapshot(entries []*tree.Entry, pick func(*Bundle) *Snapshot) *Snapshot {
	magic, _ := hex.DecodeString(b.python.Magic)
	s := newSnapshot(entries, b.options.workers(), func(ctx context.Context) (*Snapshot, error) {
		again, err := Scan(ctx, b.source, b.options.quiet())
		if err != nil {
			return nil, err
		}
		return cmp.Or(pick(again), &Snapshot{}), nil
	})
	s.bytecode = &bytecode.Maker{
		Python: b.python.Executable, Environ: probe.Environ(b.options.Environ), Magic: string(magic), Tag: b.python.CacheTag,
		CacheDir: b.options.cache("bytecode"), Workers: b.options.workers(), Log: b.options.Log,
	}
	return s
}

// ScanDir names a data directory. It travels whole, with its links followed, less `.git`, `.env` files and Exclude.
func ScanDir(ctx context.Context, dir string, options Options) (*Snapshot, error) {
	const hint = "give `--ship-data` a directory that holds only the job's data"
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fault.New(hint, "reading the data directory: %w", err)
	}
	config, err := options.treeConfig(dir, func(notice string) { options.Log.Debug().Msg(notice) })
	if err != nil {
		return nil, err
	}
	if stat, _ := statcache.Of(dir); !stat.IsDir() {
		return nil, fault.New(hint, "`%s` is not a directory", dir)
	}
	if config.IsHome(dir) {
		return nil, fault.New(hint, "`%s` is or holds your home directory, which is never packed", dir)
	}
	config.Data = true
	t := tree.New(config)
	if err := t.Mount(ctx, tree.Mount{Source: dir, Own: true}); err != nil {
		return nil, err
	}
	if err := t.ResolveLinks(ctx); err != nil {
		return nil, err
	}
	entries, err := t.Finish(ctx)
	if err != nil {
		return nil, err
	}
	options.save(config.Cache)
	return newSnapshot(entries, options.workers(), func(ctx context.Context) (*Snapshot, error) { return ScanDir(ctx, dir, options.quiet()) }), nil
}
