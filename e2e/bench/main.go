// Bench measures sparkship beside its peers on real HDFS and YARN, and judges the figures against the targets.
//
//	make bench
//	make bench BENCH='-cases unchanged,first -runs 3'
//	go run ./e2e/bench -from results.json -chart docs/performance.svg
//
// It fails if a run fails or gives a wrong result. A missed target is only reported.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"sparkship/e2e/testbed"
)

type options struct {
	cases, binary, json, chart, from string
	runs                             int
	within                           time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.cases, "cases", strings.Join(caseNames(), ","), "measure these `CASES`")
	flag.IntVar(&o.runs, "runs", 3, "measure in `N` rounds; the slowest contenders take only the first")
	flag.DurationVar(&o.within, "within", 14*time.Minute, "cut the later rounds short so as to end within this `TIME`")
	flag.StringVar(&o.binary, "binary", filepath.Join(testbed.Root(), "bin", "sparkship"), "measure this sparkship `PROGRAM`")
	flag.StringVar(&o.json, "json", "", "save the results to `FILE` (default: a new file under `e2e/tools home`)")
	flag.StringVar(&o.chart, "chart", "", "draw the chart to `FILE` (default: beside the results)")
	flag.StringVar(&o.from, "from", "", "measure nothing: print and draw the results saved in `FILE`")
	flag.Parse()
	if flag.NArg() > 0 || o.runs < 1 {
		flag.Usage()
		os.Exit(2)
	}

	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e/bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	if o.from != "" {
		return report(o.from, o.chart)
	}
	saved, err := measure(ctx, o)
	if err != nil {
		return err
	}
	return report(saved, o.chart)
}

// measure runs the benchmark, and returns the file that holds its results.
func measure(ctx context.Context, o options) (saved string, err error) {
	r := &results{Format: resultsFormat, Cases: strings.Split(o.cases, ",")}
	wanted, err := contendersFor(r.Cases)
	if err != nil {
		return "", err
	}
	l, err := openLab(ctx, o.binary)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	saved = cmp.Or(o.json, filepath.Join(l.home, "results", time.Now().UTC().Format("20060102-150405")+".json"))
	return saved, l.compete(wanted, o, r, func() error { return r.save(saved) })
}

// report works from the saved file alone, so that the same table and chart can be made again.
func report(saved, chartPath string) error {
	r, err := load(saved)
	if err != nil {
		return err
	}
	fmt.Print(markdown(r))
	log.Printf("results: %s", saved)
	if svg := chart(r); svg != "" {
		chartPath = cmp.Or(chartPath, strings.TrimSuffix(saved, ".json")+".svg")
		if err := writeFile(chartPath, svg); err != nil {
			return err
		}
		log.Printf("chart: %s", chartPath)
	} else if chartPath != "" {
		return errors.New("cannot draw the chart: these results hold none of its cases")
	}
	if failed := r.failures(); len(failed) > 0 {
		return fmt.Errorf("%d of the contenders failed: see the end of the report", len(failed))
	}
	return nil
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}
