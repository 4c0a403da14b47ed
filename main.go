// Sparkship is a drop-in spark-submit that ships a PySpark job's Python environment.
package main

import (
	"os"

	"sparkship/submit"
)

func main() {
	os.Exit(submit.Main(os.Args))
}
