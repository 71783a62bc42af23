package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/iampolicy"
	"github.com/truce-iac/truce/internal/textfile"
)

// stdinPath stands for standard input among a command's files.
const stdinPath = "-"

func newDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show the permissions added and removed between two policy documents",
		Long: `Show the permissions added and removed between two IAM policy documents.

Statements are matched by content and Sid, never by position, and differences
in spelling are left out. A file may also be URL-encoded, or the JSON output of
an AWS CLI command that contains one policy. One of the files may be - for
standard input.

Exits 0 if the documents are equal, 1 if they are not, and 2 on bad input.`,
		Example: "  git show HEAD:policy.json | truce diff - policy.json",
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) != 2 {
				return fmt.Errorf("diff takes two files, OLD and NEW, but got %d", len(paths))
			}
			if paths[0] == stdinPath && paths[1] == stdinPath {
				return errors.New("only one of OLD and NEW can be standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			before, _, errBefore := readDocument(paths[0], cmd.InOrStdin())
			after, _, errAfter := readDocument(paths[1], cmd.InOrStdin())
			if err := errors.Join(errBefore, errAfter); err != nil {
				return err
			}
			changes := iampolicy.Diff(before.Document, after.Document)
			if len(changes) == 0 {
				return nil
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			for _, change := range changes {
				for _, line := range change.Lines() {
					fmt.Fprintln(out, line)
				}
			}
			return cmp.Or(out.Flush(), errFound)
		},
	}
}

// readDocument returns the document in the file at path, and the text of the file. Its errors name the file.
func readDocument(path string, stdin io.Reader) (doc *iampolicy.Extracted, text []byte, err error) {
	if path == stdinPath {
		text, err = textfile.Read(stdin, iampolicy.MaxSize)
	} else if text, err = textfile.ReadFile(path, iampolicy.MaxSize); err != nil {
		return nil, nil, err
	}
	if err == nil {
		doc, err = iampolicy.Extract(text)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", inputName(path), err)
	}
	return doc, text, nil
}

func inputName(path string) string {
	if path == stdinPath {
		return "standard input"
	}
	return path
}
