package bytecode

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"sparkship/envpack/internal/tree"
	"sparkship/internal/proc"
	"sparkship/internal/statcache"
)

//go:embed compile.py
var script string

// Starting another interpreter pays only for this many modules.
const modulesPerWorker = 50

// compile puts the bytecode of sources in the cache.
func (m *Maker) compile(ctx context.Context, sources []*tree.Entry) error {
	queue := make(chan *tree.Entry, len(sources))
	for _, source := range sources {
		queue <- source
	}
	close(queue)
	var group errgroup.Group
	for range min(m.Workers, (len(sources)+modulesPerWorker-1)/modulesPerWorker) {
		group.Go(func() error { return m.serve(ctx, queue) })
	}
	return group.Wait()
}

func (m *Maker) serve(ctx context.Context, queue <-chan *tree.Entry) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := proc.Command(ctx, append([]string{"PYTHONHASHSEED=0"}, m.Environ...), m.Python, "-B", "-S", "-c", script)
	cmd.Dir = "/"
	requests, errIn := cmd.StdinPipe()
	replies, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut, cmd.Start()); err != nil {
		return fmt.Errorf("starting `%s`: %w", m.Python, err)
	}
	defer func() {
		stop()
		_ = cmd.Wait()
	}()
	for source := range queue {
		code, err := exchange(ctx, requests, replies, source)
		if err != nil {
			return fmt.Errorf("compiling `%s`: %w", source.Name, err)
		}
		if err := statcache.Store(m.cached(source), code); err != nil {
			return err
		}
	}
	return nil
}

func exchange(ctx context.Context, requests io.Writer, replies io.Reader, source *tree.Entry) ([]byte, error) {
	request := binary.LittleEndian.AppendUint32(make([]byte, 0, 4+source.Size), uint32(source.Size))
	err := source.Copy(ctx, func(piece []byte) error {
		request = append(request, piece...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if _, err := requests.Write(request); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(replies, binary.LittleEndian, &size); err != nil {
		return nil, err
	}
	code := make([]byte, size)
	_, err = io.ReadFull(replies, code)
	return code, err
}
