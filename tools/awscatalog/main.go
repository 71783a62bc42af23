// Command awscatalog generates the catalog's identities, policy documents and grants for pulumi-aws and aws-native,
// from their published SDKs and the CloudFormation schemas. Run it in the repository's root; it needs npm.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

func main() {
	log.SetFlags(0)
	directory := flag.String("directory", "internal/catalog/data/aws", "`directory` of the AWS catalog files")
	flag.Parse()
	if err := generateFiles(context.Background(), *directory); err != nil {
		log.Fatal(err)
	}
}

type generator struct {
	sources
	corrections
	// tokens is indexed by short name, and foldedTokens by short name in lower case.
	tokens, foldedTokens map[string]string
	// coveredTypes are those whose duplicates a hand-written relationship already detects.
	coveredTypes map[string]bool
	// grantingTypes are the writers of hand-written relationships that a plan shows as grants.
	grantingTypes map[string]bool
}

func newGenerator(s sources, c corrections, handWritten []relationshipRow) *generator {
	g := &generator{s, c, map[string]string{}, map[string]string{}, map[string]bool{}, map[string]bool{}}
	for _, token := range s.listTokens() {
		name := formatShortName(token)
		g.tokens[name], g.foldedTokens[strings.ToLower(name)] = token, token
	}
	for _, row := range handWritten {
		for _, w := range row.Writers {
			// An inline property says nothing about its own object's identity, nor does an entry without a name.
			isInline := w.Property != "" && (w.Subject == "self" || w.Member == "self" || w.Mode == "slot")
			if !isInline && (w.Mode != "additive" || w.Member != "") {
				g.coveredTypes[w.Type] = true
			}
			if row.Grants {
				g.grantingTypes[w.Type] = true
			}
		}
	}
	return g
}

func generateFiles(ctx context.Context, directory string) error {
	handWritten, err := readHandWrittenRows(directory)
	if err != nil {
		return err
	}
	c, err := parseCorrections()
	if err != nil {
		return err
	}
	s, err := loadSources(ctx)
	if err != nil {
		return err
	}
	g := newGenerator(s, c, handWritten)
	identities, documents := g.buildIdentityRows(), g.buildDocumentRows()
	grants, err := g.buildGrantRows(identities, documents)
	if err := errors.Join(err, c.checkTypeNames(g.tokens), g.checkInputs(slices.Concat(identities, grants))); err != nil {
		return err
	}
	log.Printf("%d identities, %d documents, %d grants", len(identities), len(documents), len(grants))
	return errors.Join(
		writeRows(directory, "identities", "relationships", identities),
		writeRows(directory, "documents", "documents", documents),
		writeRows(directory, "grants", "relationships", grants),
	)
}

// checkInputs returns an error for each input that a row reads and that its package does not declare.
func (g *generator) checkInputs(rows []relationshipRow) error {
	var errs []error
	for _, row := range rows {
		for _, w := range row.Writers {
			sdk, _ := g.findResource(w.Type)
			for _, path := range npmsdk.ListInputPaths(w.Entries, w.Subject, w.Member) {
				if !sdk.HasInput(w.Type, path) {
					errs = append(errs, fmt.Errorf("%s has no input %s", formatShortName(w.Type), path))
				}
			}
		}
	}
	return errors.Join(errs...)
}
