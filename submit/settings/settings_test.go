package settings

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sparkship/confgen"
	"sparkship/internal/hint"
)

func TestListsAndWords(t *testing.T) {
	site := func(text string) confgen.Value { return confgen.Value{Text: text, Source: confgen.SiteFile} }
	got, err := Given{
		Flags: []confgen.Option{
			{Name: "pip", Value: `"a; python_version<'4'" --quiet`}, {Name: "pip", Value: "$HOME/b"},
			{Name: "data", Value: "/d/with,comma#x"}, {Name: "data", Value: "~/m.zip"}, {Name: "share"},
		},
		Conf: confgen.Conf{
			ConfPrefix + "exclude": site("*.{a,b}, tests/**,"), ConfPrefix + "data": site("/ignored"),
			ConfPrefix + "store": site("hdfs:///site"), ConfPrefix + "refresh": site("TRUE"),
		},
		Vars: []string{"HOME=/home/u", "SPARKSHIP_STORE=", "SPARKSHIP_NODE_GLIBC=2.28\r"},
	}.Read()
	want := Settings{
		Pip: []string{"a; python_version<'4'", "--quiet", "$HOME/b"}, Exclude: []string{"*.{a,b}", "tests/**"},
		Data:   []Data{{"/d/with,comma", "x"}, {"/home/u/m.zip", "m.zip"}},
		Setenv: map[string]string{}, NodeGlibc: "2.28", Share: true, Refresh: true,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

// Spark's files are read as Spark reads them, so what it would misread must not be dropped in silence.
func TestSlipsInAPropertiesFileAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"spark.Sparkship.env /env":                  "did you mean `spark.sparkship.env`?",
		"spark.sparkship.Env /env":                  "did you mean `spark.sparkship.env`?",
		"spark.sparkship.exclude a.csv, b  # large": "give the comment a line of its own",
		`spark.sparkship.exclude "a.csv,b"`:         "remove the quotes",

		"\ufeff# ours\r\nspark.sparkship.data /d#x\r\n": "<nil>",
		`spark.sparkship.pip "a>1"`:                     "<nil>",
		`spark.sparkship.setenv.Tag "a" #1`:             "<nil>",
	} {
		line := confgen.Line{Options: []confgen.Option{{Name: "--properties-file", Value: "/job.conf", HasValue: true}}}
		conf, err := line.Conf(confgen.Host{ReadFile: func(string) ([]byte, error) { return []byte(text), nil }})
		given := Given{Conf: conf}
		_, keyErr := given.CheckConf()
		_, valueErr := given.Read()
		err = errors.Join(err, keyErr, valueErr)
		if got := fmt.Sprint(err, hint.Of(err)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s", text, got)
		}
	}
}
