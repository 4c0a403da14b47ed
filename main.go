// Sparkship is a drop-in spark-submit that ships a PySpark job's Python environment.
package main

import (
	"os"

	"sparkship/envpack/assembly"
	"sparkship/submit"
)

func main() {
	if assembly.IsLauncher(os.Args) {
		os.Exit(assembly.Launch(os.Args, os.Environ())) //nolint:forbidigo // It hands its variables on to the interpreter.
	}
	keepHeapTight()
	os.Exit(submit.Main(os.Args))
}
