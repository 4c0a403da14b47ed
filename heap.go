package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// keepHeapTight lets garbage grow to 20 MiB, or to a tenth of a large heap. Go's default doubles the heap, which is
// mostly a list of files that lives to the end, and collects a small one more often than a short run needs.
func keepHeapTight() {
	const room = 20 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(10, 100*room/max(live[0].Value.Uint64(), 4<<20))))
	// The next collection calls this again.
	runtime.AddCleanup(new(*int), func(struct{}) { keepHeapTight() }, struct{}{})
}
