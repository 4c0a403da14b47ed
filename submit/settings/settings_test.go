package settings

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"sparkship/confgen"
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
