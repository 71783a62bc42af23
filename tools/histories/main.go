// Command histories runs edit histories and counts their outcomes:
//
//	histories [flags]            generated histories
//	histories [flags] FILE...    history files
//
// By default Pulumi's engine runs in process, on the simulated cloud. A run anywhere else is compared with that one.
// The exit code is 1 if an invariant is violated or the runs differ.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/history"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

var errViolation = errors.New("an invariant was violated, or a run differs from the simulation")

func main() {
	debug.SetGCPercent(800) // The live heap is small, and the allocation rate is high.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := runCommand(ctx, os.Args[1:], os.Stdout)
	stop()
	if errors.Is(err, errViolation) {
		os.Exit(1)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "histories:", err)
		os.Exit(2)
	}
}

func wrapProgram(program pulumi.RunFunc) pulumi.RunFunc { return transforms.Wrap(program) }

func runCommand(ctx context.Context, args []string, output io.Writer) (err error) {
	b := batch{output: output, concurrency: 2 * runtime.GOMAXPROCS(0)} // A history often waits for a loopback round trip.
	var generator history.Generator
	flags := flag.NewFlagSet("histories", flag.ExitOnError)
	count := flags.Uint64("n", 2000, "the number of histories to generate")
	firstSeed := flags.Uint64("seed", 1, "the first history's seed")
	replaySeed := flags.Uint64("replay", 0, "run only this `seed`, with -v")
	known := flags.Bool("known", false, "run the histories whose outcomes were measured on the real aws-native provider")
	unwrapped := flags.Bool("unwrapped", false, "run the programs without the guard")
	driftAtEnd := flags.Bool("drift-at-end", false, "check for drift only after the last update, which halves the time")
	backend := flags.String("on", "simulator", "where to run: simulator, cli, yaml (the CLI and the YAML host under truce run), or moto")
	flags.StringVar(&generator.OnlyPackage, "package", "", "generate only resources of this `package`: aws or aws-native")
	flags.BoolVar(&b.runner.PreviewFirst, "preview", false, "run a preview before every update")
	flags.BoolVar(&b.isVerbose, "v", false, "print each history and its log")
	flags.IntVar(&b.shrinkCount, "show", 3, "the number of violations and unexpected stops to shrink and print")
	flags.StringVar(&b.outputDirectory, "out", "", "also write the shrunk histories to this `directory`")
	_ = flags.Parse(args) // It exits on an error.

	if b.runner.ChecksDriftAlways = !*driftAtEnd; !*unwrapped {
		b.runner.Wrap = wrapProgram
	}
	switch *backend {
	case "simulator":
		b.runner.OpenStack = openSimulatedStack
	case "cli":
		b.runner.OpenStack = history.OpenCLIStack
	case "yaml":
		var commandPrefix []string
		if !*unwrapped {
			directory, err := os.MkdirTemp("", "truce-histories-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(directory)
			truce, err := harness.Build(ctx, "./cmd/truce", directory)
			if err != nil {
				return err
			}
			commandPrefix = []string{truce, "run", "--"}
		}
		b.runner.OpenStack = history.NewYAMLOpener(commandPrefix...)
	case "moto":
		moto, startError := startMotoBackend(ctx)
		if startError != nil {
			return startError
		}
		defer func() { err = errors.Join(err, moto.Close()) }()
		b.runner.OpenStack, b.concurrency, generator.OnlyPackage = moto.openStack, 1, simcloud.Bridged
	default:
		return fmt.Errorf("-on %q: expected simulator, cli, yaml or moto", *backend)
	}

	if *replaySeed != 0 {
		*firstSeed, *count, b.isVerbose = *replaySeed, 1, true
	}
	var histories []history.History
	switch {
	case flags.NArg() > 0:
		if histories, err = readHistories(flags.Args()); err != nil {
			return err
		}
	case *known:
		for _, c := range history.Known() {
			histories = append(histories, c.History)
		}
	default:
		for i := range *count {
			histories = append(histories, generator.Generate(*firstSeed+i))
		}
	}
	if *backend == "yaml" {
		for i, h := range histories {
			histories[i] = h.WithoutGoOptions()
		}
	}
	b.comparesWithSimulator = *backend != "simulator"
	return b.runAndReport(ctx, histories)
}

func readHistories(paths []string) (histories []history.History, err error) {
	histories = make([]history.History, len(paths))
	for i, path := range paths {
		if histories[i], err = history.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return histories, nil
}
