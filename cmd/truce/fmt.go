package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/plaintext"
)

type fmtOptions struct{ check, write bool }

func newFmtCommand() *cobra.Command {
	var options fmtOptions
	cmd := &cobra.Command{
		Use:   "fmt [FILE...]",
		Short: "Put policy documents in canonical form",
		Long: `Print IAM policy documents in canonical form: statements and lists sorted and
without repeats, and keys in the usual order. The meaning does not change.
With no file, or with -, it reads standard input.

Without --check or --write, a file may also be URL-encoded, or the JSON output of
an AWS CLI command that contains one policy. Any other JSON is an error.

Exits 0 on success, 1 if --check finds a file to format, and 2 on bad input.`,
		Example: "  truce fmt --check policies/*.json",
		Args: func(_ *cobra.Command, paths []string) error {
			if options.write && (len(paths) == 0 || slices.Contains(paths, stdinPath)) {
				return errors.New("--write needs files, and cannot rewrite standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{stdinPath}
			}
			var outcome error
			var failures []error
			for _, path := range paths {
				if err := options.formatFile(cmd, path); errors.Is(err, errFound) {
					outcome = err
				} else if err != nil {
					failures = append(failures, err)
				}
			}
			if len(failures) > 0 {
				return errors.Join(failures...)
			}
			return outcome
		},
	}
	cmd.Flags().BoolVar(&options.check, "check", false, "list the files that are not in canonical form, and change nothing")
	cmd.Flags().BoolVarP(&options.write, "write", "w", false, "rewrite the files, each one atomically")
	cmd.MarkFlagsMutuallyExclusive("check", "write")
	return cmd
}

func (o fmtOptions) formatFile(cmd *cobra.Command, path string) error {
	doc, text, err := readDocument(path, cmd.InOrStdin())
	if err != nil {
		return err
	}
	formatted, err := doc.Format()
	switch {
	case !doc.IsPolicy():
		err = errors.New(`not a policy document; expected an object with "Statement", or an ECR lifecycle policy`)
	case err != nil:
	case !o.check && !o.write:
		_, err = cmd.OutOrStdout().Write(formatted)
	case doc.IsWrapped:
		err = errors.New("the policy is encoded or inside other JSON, which rewriting would discard; " +
			"run fmt without --check and --write to print it")
	case bytes.Equal(formatted, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))):
		// Git on Windows checks files out with CRLF, which must not fail a check.
	case o.check:
		fmt.Fprintln(cmd.OutOrStdout(), plaintext.Line(inputName(path)))
		return errFound
	default:
		err = replaceContents(path, formatted)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", inputName(path), err)
	}
	return nil
}

// replaceContents keeps the file's mode, and writes through a symbolic link rather than over it.
func replaceContents(path string, text []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("not a regular file, so it cannot be rewritten")
	}
	return atomic.WriteFile(target, bytes.NewReader(text))
}
