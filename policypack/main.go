// Command policypack is Truce's CrossGuard policy pack. The Pulumi CLI starts it: pulumi preview --policy-pack PATH.
package main

import (
	"fmt"
	"os"

	"github.com/truce-iac/truce/internal/analyzer"
	"github.com/truce-iac/truce/internal/version"
)

func main() {
	// The CLI passes its own address.
	if len(os.Args) < 2 || os.Args[1] == "--help" || os.Args[1] == "-h" || os.Args[1] == "--version" {
		fmt.Printf("Truce policy pack %s\nUsage: pulumi preview --policy-pack %s\n", version.String(), os.Args[0])
		return
	}
	if err := analyzer.Serve(analyzer.Options{}); err != nil {
		fmt.Fprintln(os.Stderr, "truce:", err)
		os.Exit(1)
	}
}
