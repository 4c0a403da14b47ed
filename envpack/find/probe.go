package find

import (
	"context"

	"sparkship/envpack/host"
	"sparkship/envpack/internal/probe"
)

// CanShip is false for an interpreter that is broken, too old or not CPython. It starts the interpreter only if that
// has changed since the last time.
func CanShip(ctx context.Context, h host.Host, python string) bool {
	_, err := probe.Ask(ctx, python, h.Environ, h.ScanCache("interpreters"))
	return err == nil
}
