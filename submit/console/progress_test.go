package console

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
)

func TestALongWaitIsNamedOffATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		c := &Console{out: &out}
		c.Configure(zerolog.InfoLevel, false)
		after := func(d time.Duration, want string) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			c.mu.Lock()
			defer c.mu.Unlock()
			if out.String() != want {
				t.Fatalf("got %q, want %q", out.String(), want)
			}
		}
		quick := c.Begin("hashing")
		after(19*time.Second, "")
		quick.End()
		slow := c.Begin("sourcing spark-env.sh")
		after(19*time.Second, "")
		first := "sparkship: still sourcing spark-env.sh, after 20s\n"
		after(2*time.Second, first)
		both := first + "sparkship: still sourcing spark-env.sh, after 5m20s\n"
		after(5*time.Minute, both)
		slow.End()
		after(time.Hour, both)
	})
}
