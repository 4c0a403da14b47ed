package publish

import (
	"context"
	"io"
	"sync"

	"sparkship/envpack"
	"sparkship/submit/console"
)

// An uploadBar shows as one piece of work all the layers that are being written. A hit never starts it.
type uploadBar struct {
	console  *console.Console
	mutex    sync.Mutex
	progress *console.Progress
	layers   map[*envpack.Archive]struct{ done, total int64 }
}

func newUploadBar(c *console.Console) *uploadBar {
	return &uploadBar{console: c, layers: map[*envpack.Archive]struct{ done, total int64 }{}}
}

func (b *uploadBar) writer(a *envpack.Archive) func(context.Context, io.Writer) error {
	return func(ctx context.Context, w io.Writer) error {
		b.update(a, 0, a.Size)
		return a.Write(ctx, w, func(done, total int64) { b.update(a, done, total) })
	}
}

func (b *uploadBar) update(a *envpack.Archive, done, total int64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.progress == nil {
		b.progress = b.console.Begin("uploading")
	}
	b.layers[a] = struct{ done, total int64 }{done, total}
	done, total = 0, 0
	for _, layer := range b.layers {
		done, total = done+layer.done, total+layer.total
	}
	b.progress.Bytes(done, total)
}

func (b *uploadBar) end() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.progress != nil {
		b.progress.End()
	}
}
