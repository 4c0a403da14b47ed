package bytecode

import (
	"os/exec"
	"slices"
	"testing"
)

const everyConstant = `
import importlib.util, marshal, sys
source = '''
def f(x, *, y=(None, True, False, ..., 1, -2**70, 1.5, 2j, b"bytes", "é", "%s", (%s))):
    return [x[1:2] for x in y if x in {1, 2}]
''' % ("long " * 60, "0," * 300)
sys.stdout.buffer.write(importlib.util.MAGIC_NUMBER + marshal.dumps(compile(source, "name", "exec")))`

func TestOnlyWholeBytecodeCounts(t *testing.T) {
	output, err := exec.Command("/usr/bin/python3", "-I", "-X", "utf8", "-c", everyConstant).Output()
	if err != nil {
		t.Fatal(err)
	}
	magic, body := string(output[:4]), output[4:]
	if !isWhole(magic, body) {
		t.Fatal("Python's own bytecode does not count")
	}
	for size := range len(body) {
		if isWhole(magic, body[:size]) {
			t.Errorf("the first %d of %d bytes count", size, len(body))
		}
		// After a crash, a file can have its size and lack its last blocks. The last table is only bytes.
		if size < len(body)-100 && isWhole(magic, slices.Concat(body[:size], make([]byte, len(body)-size))) {
			t.Errorf("bytecode counts that has zeros after %d of %d bytes", size, len(body))
		}
	}
}
