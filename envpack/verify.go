package envpack

import (
	"context"

	"sparkship/envpack/internal/probe"
)

// Verify checks that env's interpreter runs and is one that we support. It starts it only if it has changed.
func Verify(ctx context.Context, env Env, options Options) error {
	if _, err := Open(env.Python); err != nil {
		return err
	}
	_, err := probe.Ask(ctx, env.Python, options.Environ, options.cache("interpreters"))
	return err
}
