package submit

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// interrupts turns a signal into a cancelled context, so that temporary files are removed, and
// then lets that signal end the process as it would have.
type interrupts struct {
	cancel  context.CancelFunc
	arrived chan os.Signal
	caught  chan os.Signal
}

func newInterrupts(parent context.Context) (context.Context, *interrupts) {
	ctx, cancel := context.WithCancel(parent)
	return ctx, &interrupts{cancel: cancel}
}

// catch starts listening. A job that we only pass on never pays for it.
func (i *interrupts) catch() {
	if i.arrived != nil {
		return
	}
	arrived, caught := make(chan os.Signal, 1), make(chan os.Signal, 1)
	i.arrived, i.caught = arrived, caught
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // Under nohup, Spark must inherit the ignored signal.
			signal.Notify(arrived, s)
		}
	}
	go func() {
		if s, ok := <-arrived; ok {
			signal.Stop(arrived) // A second signal ends us at once.
			caught <- s
			i.cancel()
		}
		close(caught)
	}()
}

// release stops listening, and dies of the signal if one came.
func (i *interrupts) release() {
	if i.arrived == nil {
		return
	}
	signal.Stop(i.arrived)
	close(i.arrived)
	i.arrived = nil
	if s, ok := (<-i.caught).(syscall.Signal); ok {
		_ = syscall.Kill(os.Getpid(), s)
		time.Sleep(time.Second) // Delivery is not instant, and as process 1 it never comes.
		os.Exit(128 + int(s))
	}
}
