package lease

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"sparkship/internal/clock"
	"sparkship/internal/lock"
)

const (
	pollInterval = 100 * time.Millisecond
	heartbeat    = time.Second
	// A holder that is silent for this long has been suspended.
	maxSilence = 20 * time.Second
	// PackingPatience is the longest wait for another process that is packing.
	PackingPatience = 30 * time.Minute

	packingSuffix = ".packing"
)

// LockPacking waits until no other process of this host is packing name. It only saves work, so it stops waiting for a
// holder that is suspended or takes too long. others says that someone has packed it after since.
func (t *Table) LockPacking(ctx context.Context, name string, since time.Time) (done func(), others bool, err error) {
	file := t.File(name + packingSuffix)
	var lastBeat time.Time
	for start, heard := time.Now(), time.Now(); ; {
		l, err := lock.Try(file, lock.Exclusive|lock.Create)
		if err == nil {
			beat := readBeat(file)
			return keepBeating(l), beat.After(since) || !lastBeat.IsZero(), nil
		}
		if beat := readBeat(file); beat.After(lastBeat) {
			lastBeat, heard = beat, time.Now()
		}
		if !errors.Is(err, lock.ErrBusy) || time.Since(heard) > maxSilence || time.Since(start) > PackingPatience {
			return func() {}, true, nil
		}
		if err := clock.Sleep(ctx, pollInterval); err != nil {
			return nil, false, err
		}
	}
}

func readBeat(file string) (beat time.Time) {
	text, _ := os.ReadFile(file)
	_ = beat.UnmarshalBinary(text) // A new file has none.
	return beat
}

// keepBeating writes the time into the lock file every second, which shows waiters that its holder is not suspended.
func keepBeating(l lock.Lock) (done func()) {
	beat := func() {
		text, _ := time.Now().UTC().MarshalBinary()
		_, _ = unix.Pwrite(l.FD, text, 0) // At worst another process packs as well.
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			beat()
			select {
			case <-stop:
				beat()
				l.Release()
				return
			case <-time.After(heartbeat):
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}
