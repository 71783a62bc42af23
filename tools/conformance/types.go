package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

var packages = []struct{ Label, Spec string }{
	{"v6", "@pulumi/aws@6.83.4"}, {"v7", "@pulumi/aws@7.48.0"}, {"native", "@pulumi/aws-native@1.79.0"},
}

// listInputPaths returns the path of every input that a writer reads.
func listInputPaths(w *catalog.Writer) []string {
	templates := append(slices.Collect(maps.Keys(w.When)), w.Subject, w.Member, w.Import, w.Key)
	if w.Property != "" {
		templates = append(templates, "{"+w.Property+"}")
	}
	for _, input := range w.Value {
		templates = append(templates, "{"+input+"}")
	}
	if w.MoveTo != nil {
		templates = append(templates, w.MoveTo.Import)
		for _, path := range w.MoveTo.Each {
			templates = append(templates, "{."+path+"}")
		}
	}
	return npmsdk.ListInputPaths(w.Entries, templates...)
}

// checkTypes records in r which packages declare each hand-written AWS writer, and returns an error for each type,
// input or output that none declares.
func checkTypes(ctx context.Context, root string, r *results) error {
	aws, err := readCloud(root, "aws")
	if err != nil {
		return err
	}
	sdks := make([]*npmsdk.SDK, len(packages))
	for i, p := range packages {
		log.Printf("reading the types of %s", p.Spec)
		if sdks[i], err = npmsdk.Load(ctx, p.Spec); err != nil {
			return err
		}
	}
	var errs []error
	findPackages := func(token string, inputs, outputs []string) string {
		var labels []string
		for i, sdk := range sdks {
			declared := sdk.Resources[token]
			if declared != nil && !slices.ContainsFunc(inputs, func(path string) bool { return !sdk.HasInput(token, path) }) &&
				!slices.ContainsFunc(outputs, func(name string) bool { return name != "id" && declared.Outputs[name].Type == "" }) {
				labels = append(labels, packages[i].Label)
			}
		}
		if labels == nil {
			errs = append(errs, fmt.Errorf("no package declares %s with inputs %q and outputs %q", token, inputs, outputs))
		}
		return strings.Join(labels, ", ")
	}
	r.Types = map[string]string{}
	for _, row := range aws.HandWritten.Relationships {
		for _, w := range row.Writers {
			r.Types[formatWriter(w)] = findPackages(w.Type, listInputPaths(w), nil)
			if w.MoveTo != nil {
				findPackages(w.MoveTo.Type, nil, nil)
			}
		}
	}
	for _, kind := range aws.HandWritten.Kinds {
		for _, p := range kind.Producers {
			findPackages(p.Type, nil, p.Names)
		}
	}
	return errors.Join(errs...)
}
