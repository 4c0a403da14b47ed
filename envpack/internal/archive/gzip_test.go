package archive

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"testing"
)

// The streams are fed in turns, so one that waited for another's buffers would wait for ever.
func TestStreamsShareABudgetAndKeepTheirBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, 5*blockSize)
	for i := range text {
		text[i] = 'a' + byte(random.IntN(4))
	}
	sizes := []int{0, 1, window + blockSize, window + 2*blockSize + 1, len(text)}
	compress := func(threads, piece int) []bytes.Buffer {
		budget, outputs := NewBudget(threads), make([]bytes.Buffer, len(sizes))
		var streams []*gzipStream
		for i := range sizes {
			streams = append(streams, newGzipStream(budget, &outputs[i]))
		}
		for at := 0; at < len(text); at += piece {
			for i, size := range sizes {
				_, _ = streams[i].Write(text[min(at, size):min(at+piece, size)]) // Close reports an error too.
			}
		}
		for _, stream := range streams {
			if err := stream.Close(); err != nil {
				t.Fatal(err)
			}
		}
		if len(budget.extra) > 0 {
			t.Errorf("%d blocks were not handed back", len(budget.extra))
		}
		return outputs
	}
	one, several := compress(1, 100_000), compress(3, len(text))
	for i, size := range sizes {
		if !bytes.Equal(one[i].Bytes(), several[i].Bytes()) {
			t.Errorf("the stream of %d bytes depends on the threads", size)
		}
		reader, err := gzip.NewReader(&one[i])
		if err != nil {
			t.Fatal(err)
		}
		reader.Multistream(false) // as Java reads it
		if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, text[:size]) {
			t.Errorf("%d of %d bytes came back: %v", len(got), size, err)
		}
	}
}
