package check

import (
	"testing"

	"sparkship/submit/spark"
)

func TestPinsAgainstSpark35(t *testing.T) {
	for want, texts := range map[string][]string{
		"none": {"pyspark", "# pyspark==3.1.1", "pyspark-stubs==3.0.0", "my-pyspark==1.0", "name = \"pyspark-job\"\nversion = \"0.1.0\"", `pyspark = "*"`},
		"admits": {
			"pyspark==3.5.1", "pyspark>=3.1", "pyspark~=3.4", "pyspark>=3.3,<3.5.2", "pyspark==3.*", `pyspark = "^3.3.0"`, "pyspark<4", "pyspark!=3.4.0",
		},
		"refuses": {
			"numpy\nPySpark[sql] == 3.4.1 # old", `dependencies = ["a", "pyspark~=3.4.0"]`, "pyspark>=3.3, <3.5", "pyspark>=4", "  - pyspark=3.3",
			`pyspark = "3.4.*"`, `pyspark = { version = "~3.4", optional = true }`, `"pyspark (>=4.0.0,<5.0.0)"`, "name = \"pyspark\"\nversion = \"4.0.1\"",
		},
	} {
		for _, text := range texts {
			got := "none"
			if pins := pinsIn(text); len(pins) > 0 {
				got = map[bool]string{true: "admits", false: "refuses"}[admits(pins[0], spark.Version{Major: 3, Minor: 5})]
			}
			if got != want {
				t.Errorf("%q: got %s, want %s", text, got, want)
			}
		}
	}
}
