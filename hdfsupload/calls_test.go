package hdfsupload

import (
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"sparkship/e2e/hadoop"
)

// countCalls stands in front of a NameNode, and passes on one value for each call, which it holds back for delay.
func countCalls(t *testing.T, nameNode string, delay time.Duration, calls chan<- struct{}) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { check(t, listener.Close()) })
	relay := func(client net.Conn) {
		defer client.Close() //nolint:errcheck // The client reports what goes wrong here.
		server, err := net.Dial("tcp", nameNode)
		if err != nil {
			return
		}
		defer server.Close()       //nolint:errcheck // Likewise.
		go io.Copy(client, server) //nolint:errcheck // Likewise.
		const greeting = 7
		_, err = io.CopyN(server, client, greeting)
		// Each frame starts with its length. The first is no call: it names the user.
		for frame, length := 0, uint32(0); err == nil && binary.Read(io.TeeReader(client, server), binary.BigEndian, &length) == nil; frame++ {
			if frame > 0 {
				calls <- struct{}{}
				time.Sleep(delay)
			}
			_, err = io.CopyN(server, client, int64(length))
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

func TestAHitCostsAFewCalls(t *testing.T) {
	t.Parallel()
	s, layers := nativeSite(t), many("package")
	s.ensure(t, layers...)
	calls := make(chan struct{}, 1000)
	s.Overrides = hadoop.PairSettings(hadoop.Nameservice, countCalls(t, "localhost:"+s.cluster.Do(t, "active-port"), 0, calls))
	store := s.open(t)
	<-store.connected
	equal(t, "calls while the caller is still scanning", len(calls), 1)
	equal(t, "route", must(store.Publish(t.Context(), imageOf(layers...)))(t).Objects[0].Route, RouteNative)
	equal(t, "calls in all", len(calls), 8)
}
