package archive

import (
	"io"
	"sync"
	"sync/atomic"
)

// gate passes writes on until the output fails or is shut, and discards them from then on.
// The compressor thus never sees an error, and always winds its goroutines down.
type gate struct {
	writing sync.Mutex
	to      io.Writer
	err     atomic.Pointer[error]
}

func (g *gate) Write(p []byte) (int, error) {
	g.writing.Lock()
	defer g.writing.Unlock()
	if g.to != nil {
		if _, err := g.to.Write(p); err != nil {
			g.to = nil
			g.err.Store(&err)
		}
	}
	return len(p), nil
}

func (g *gate) shut() {
	g.writing.Lock()
	defer g.writing.Unlock()
	g.to = nil
}

func (g *gate) failure() error {
	if err := g.err.Load(); err != nil {
		return *err
	}
	return nil
}

// checked reports the gate's failure to whoever feeds the compressor.
type checked struct {
	io.Writer
	gate *gate
}

func (c checked) Write(p []byte) (int, error) {
	if err := c.gate.failure(); err != nil {
		return 0, err
	}
	return c.Writer.Write(p)
}
