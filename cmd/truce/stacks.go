package main

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/audit"
	"github.com/truce-iac/truce/internal/config"
)

const stateLocationsHelp = `A PATH is a file from 'pulumi stack export', a directory of them, - for standard
input, or a backend as 'pulumi login' takes it: a directory, file://, s3://,
gs://, azblob://, or https://app.pulumi.com/ORGANIZATION[/PROJECT[/STACK]].`

// readingGCPercent applies while stacks are read. Little stays in memory, so at the default of 100 the collector would
// run after every few stacks.
const readingGCPercent = 400

// startReading returns the options for reading many stacks, which show progress on a terminal. The caller calls finish
// before it prints.
func startReading(cmd *cobra.Command, cfg *config.Config) (options audit.Options, finish func()) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(readingGCPercent)
	}
	options = audit.Options{Catalog: cfg.Catalog(), DefaultAccounts: cfg.DefaultAccounts}
	progress := &progressLine{w: cmd.ErrOrStderr(), lastUpdate: time.Now()}
	if isTerminal(progress.w) {
		options.ReportProgress = progress.update
	}
	return options, progress.erase
}

const progressInterval = 250 * time.Millisecond

// A progressLine is redrawn at most once per progressInterval, so a fast run prints nothing.
type progressLine struct {
	w          io.Writer
	lastUpdate time.Time
	isVisible  bool
}

func (p *progressLine) update(readCount, sourceCount int) {
	if time.Since(p.lastUpdate) >= progressInterval {
		fmt.Fprintf(p.w, "\rRead %d of %d states\x1b[K", readCount, sourceCount)
		p.lastUpdate, p.isVisible = time.Now(), true
	}
}

func (p *progressLine) erase() {
	if p.isVisible {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
}
