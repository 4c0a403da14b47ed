package lease

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"sparkship/hdfsupload/fsys"
)

const (
	heartbeat = time.Second
	// A holder that is silent for this long has been suspended.
	maxSilence = 20 * time.Second
	maxWait    = 30 * time.Minute
)

// Turn waits until no other process of this host is packing name. It only saves work, so it stops waiting for a
// holder that is suspended or takes too long. others says that someone has had a turn after since.
func (t *Table) Turn(ctx context.Context, name string, since time.Time) (done func(), others bool, err error) {
	file := filepath.Join(t.Dir(), t.prefix+name+".turn")
	var lastBeat time.Time
	for start, heard := time.Now(), time.Now(); ; {
		l, err := lock(file, unix.LOCK_EX, unix.O_CLOEXEC)
		if err == nil {
			beat := readBeat(file)
			return keepTurn(l), beat.After(since) || !lastBeat.IsZero(), nil
		}
		if beat := readBeat(file); beat.After(lastBeat) {
			lastBeat, heard = beat, time.Now()
		}
		if err != errBusy || time.Since(heard) > maxSilence || time.Since(start) > maxWait { //nolint:errorlint // Never wrapped.
			return func() {}, true, nil
		}
		if err := fsys.Sleep(ctx, 5*pollInterval); err != nil {
			return nil, false, err
		}
	}
}

func readBeat(file string) (beat time.Time) {
	text, _ := os.ReadFile(file)
	_ = beat.UnmarshalBinary(text) // A new file has none.
	return beat
}

func keepTurn(l heldLock) (done func()) {
	beat := func() {
		text, _ := time.Now().UTC().MarshalBinary()
		_, _ = unix.Pwrite(l.fd, text, 0) // At worst another process packs as well.
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			beat()
			select {
			case <-stop:
				beat()
				l.unlock()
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

// Forget removes what Turn has left for name. The caller has seized name.
func (t *Table) Forget(name string) {
	_ = os.Remove(filepath.Join(t.Dir(), t.prefix+name+".turn"))
}
