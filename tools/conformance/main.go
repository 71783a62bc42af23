// Command conformance verifies the hand-written AWS relationships: it deploys their cases with the real
// terraform-provider-aws on moto, and checks every token and property against the providers' published types. It also
// writes the reference page for the whole catalog. Run it in the repository's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
)

type options struct {
	check, prefix, keep string
	rows                *regexp.Regexp
}

func main() {
	log.SetFlags(log.Ltime)
	o := options{rows: regexp.MustCompile("")}
	flag.StringVar(&o.check, "check", "all", "all, moto, types, or none to write only the page")
	flag.StringVar(&o.prefix, "prefix", "", "conda `directory` with OpenTofu, the provider and moto; installed if missing")
	flag.StringVar(&o.keep, "keep", "", "`directory` in which to leave the configurations, states and logs")
	flag.Func("rows", "deploy only the rows that match this `regexp`", func(text string) (err error) {
		o.rows, err = regexp.Compile(text)
		return err
	})
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runChecks(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func runChecks(ctx context.Context, o options) error {
	const root = "."
	r, err := readResults(root)
	if err != nil {
		return err
	}
	workDirectory, err := filepath.Abs(o.keep)
	if o.keep == "" {
		workDirectory, err = os.MkdirTemp("", "truce-conformance")
		defer os.RemoveAll(workDirectory)
	}
	if err != nil {
		return err
	}
	if err := os.MkdirAll(workDirectory, 0o755); err != nil {
		return err
	}
	var failed error
	switch o.check {
	case "all":
		failed = errors.Join(checkTypes(ctx, root, r), checkOnMoto(ctx, o, workDirectory, r))
	case "types":
		failed = checkTypes(ctx, root, r)
	case "moto":
		failed = checkOnMoto(ctx, o, workDirectory, r)
	case "none":
	default:
		return fmt.Errorf("-check: %q is not all, moto, types or none", o.check)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(failed, r.write(root))
}

// captureOutput runs cmd and returns its standard output. An error includes the standard error.
func captureOutput(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, exit.Stderr)
	}
	return out, err
}
