package main

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

func measured(id string, samples ...sample) *measurement {
	return &measurement{ID: id, Label: id, Samples: samples}
}

func TestReportJudgesMediansAndHidesNoFailure(t *testing.T) {
	r := &results{Cases: []string{"first", "venv"}, Measurements: []*measurement{
		measured(first, sample{Wall: 4, Uploaded: 110}, sample{Wall: 50, Uploaded: 110}, sample{Wall: 5, Uploaded: 110}),
		measured(condaPack, sample{Wall: 20, Put: 2, Uploaded: 100}),
		measured(condaPackFast, sample{Wall: 9, Put: 2, Uploaded: 120}),
		measured(firstVenv, sample{Wall: 1}), measured(venvPack, sample{Wall: 9}), measured(clusterPack, sample{Wall: 9}),
		{ID: pex, Failure: "no wheel"},
	}}
	text := markdown(r)
	for _, want := range []string{
		"| 4.00× | at least 3× | met |", "| 1.80× | at least 2.2× | **missed** |", "| 10.0% | at most 5% | **missed** |",
		"|  | at least 3× | **no figure**: pex failed |", "no wheel",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the report lacks %q:\n%s", want, text)
		}
	}

	var drawn struct {
		Bars []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(chart(r)), &drawn); err != nil {
		t.Fatal(err)
	}
	if got := drawn.Bars[0].Width; got != longestBar/4 {
		t.Errorf("a bar for a quarter of the longest time is %g wide, want %g", got, longestBar/4)
	}
}

func TestEveryTargetHasItsContenders(t *testing.T) {
	for _, target := range targets {
		for _, id := range target.needs {
			if !slices.ContainsFunc(contenders, func(c contender) bool { return c.id == id }) {
				t.Errorf("the case %s needs %s, which never runs", target.name, id)
			}
		}
	}
}
