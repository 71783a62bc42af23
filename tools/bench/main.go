// Command bench measures each of Truce's speed targets beside its baseline, and prints a Markdown table.
// docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A benchmark is one comparison. Its name selects it, and it gives one or more rows.
type benchmark struct {
	name string
	run  func(context.Context) ([]row, error)
}

type options struct {
	rows                 *regexp.Regexp
	packSizes, wrapSizes []int
	stacks, skew         int
	schedule
}

func main() {
	o := options{rows: regexp.MustCompile(""), packSizes: []int{10, 1000, 10000}, wrapSizes: []int{10, 1000, 5000}}
	flag.Func("rows", "run the benchmarks whose names match this `regexp`", func(s string) (err error) {
		o.rows, err = regexp.Compile(s)
		return err
	})
	flag.Func("sizes", "resources in a stack, as a `list` (default 10,1000,10000, and 10,1000,5000 for wrap)", func(s string) (err error) {
		o.packSizes, err = parseSizes(s)
		o.wrapSizes = o.packSizes
		return err
	})
	flag.IntVar(&o.stacks, "stacks", 1000, "stacks to audit")
	flag.IntVar(&o.skew, "skew", 5000, "resources in a skewed shape")
	flag.IntVar(&o.rounds, "rounds", 3, "minimum rounds of each benchmark")
	flag.DurationVar(&o.minDuration, "time", 12*time.Second, "add rounds to a benchmark until it has taken this long")
	list := flag.Bool("list", false, "print the benchmarks' names")
	flag.Parse()
	if flag.NArg() > 0 || min(o.stacks, o.rounds) < 1 || o.skew < serviceSize {
		flag.Usage()
		os.Exit(2)
	}
	if *list {
		for _, t := range (&environment{options: o}).listBenchmarks() {
			fmt.Println(t.name)
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseSizes(list string) ([]int, error) {
	var sizes []int
	for field := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(field)
		if err != nil || n <= 0 || n%serviceSize != 0 {
			return nil, fmt.Errorf("%q is not a positive multiple of %d", field, serviceSize)
		}
		sizes = append(sizes, n)
	}
	return sizes, nil
}

// run prints each row as it comes. A benchmark that fails does not hide the others.
func run(ctx context.Context, o options, table, progress io.Writer) (err error) {
	env := &environment{options: o}
	benchmarks := env.listBenchmarks()
	if len(benchmarks) == 0 {
		return fmt.Errorf("no benchmark matches %q; -list prints their names", o.rows)
	}
	defer func() { err = errors.Join(err, env.close()) }()
	machine, err := env.open(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(table, "%s\n\n%s", machine, header)
	for _, t := range benchmarks {
		start := time.Now()
		rows, failure := t.run(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", t.name, failure))
		}
		for _, r := range rows {
			fmt.Fprintln(table, r)
		}
		fmt.Fprintf(progress, "%s took %s\n", t.name, time.Since(start).Round(time.Second))
	}
	return err
}

func (env *environment) listBenchmarks() []benchmark {
	all := slices.Concat(env.listPackBenchmarks(), env.listWrapBenchmarks(), env.listHostBenchmarks(), env.listAuditBenchmarks(), env.listGrowthBenchmarks())
	return slices.DeleteFunc(all, func(t benchmark) bool { return !env.rows.MatchString(t.name) })
}
