package main

import (
	"compress/gzip"
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

// The npm packages from which the rows are derived.
const (
	bridgedPackage        = "@pulumi/aws@7.48.0"
	nativePackage         = "@pulumi/aws-native@1.79.0"
	cloudFormationPackage = "@aws-cdk/aws-service-spec@0.1.245"
)

type sources struct {
	bridged, native *npmsdk.SDK
	// schemas is indexed by aws-native type token.
	schemas map[string]*cloudFormationSchema
}

// A cloudFormationSchema is the part of a resource provider schema that describes identity.
type cloudFormationSchema struct {
	Type              string                            `json:"cloudFormationType"`
	PrimaryIdentifier []string                          `json:"primaryIdentifier"`
	ARNTemplate       string                            `json:"arnTemplate"`
	Properties        map[string]cloudFormationProperty `json:"properties"`
}

type cloudFormationProperty struct {
	CausesReplacement string `json:"causesReplacement"`
}

func loadSources(ctx context.Context) (s sources, err error) {
	if s.bridged, err = npmsdk.Load(ctx, bridgedPackage); err != nil {
		return s, err
	}
	if s.native, err = npmsdk.Load(ctx, nativePackage); err != nil {
		return s, err
	}
	schemas, err := loadCloudFormationSchemas(ctx)
	if err != nil {
		return s, fmt.Errorf("%s: %w", cloudFormationPackage, err)
	}
	// aws-native changes only the case of a CloudFormation type's service and name.
	byName := map[string]*cloudFormationSchema{}
	for _, schema := range schemas {
		byName[strings.ToLower(schema.Type)] = schema
	}
	s.schemas = map[string]*cloudFormationSchema{}
	for token := range s.native.Resources {
		if schema := byName[strings.ToLower("aws::"+getModule(token)+"::"+resource.TypeName(token))]; schema != nil {
			s.schemas[token] = schema
		}
	}
	return s, nil
}

func loadCloudFormationSchemas(ctx context.Context) ([]*cloudFormationSchema, error) {
	const databaseFile = "db.json.gz"
	files, err := npmsdk.DownloadFiles(ctx, cloudFormationPackage, func(name string) bool { return name == databaseFile })
	if err != nil {
		return nil, err
	}
	decompressed, err := gzip.NewReader(strings.NewReader(files[databaseFile]))
	if err != nil {
		return nil, err
	}
	var database struct {
		Schema struct {
			Resource struct{ Entities []*cloudFormationSchema }
		}
	}
	err = json.UnmarshalRead(decompressed, &database, json.MatchCaseInsensitiveNames(true))
	return database.Schema.Resource.Entities, err
}

// findResource returns the declaration of a token of either provider, or nil.
func (s sources) findResource(token string) (*npmsdk.SDK, *npmsdk.Resource) {
	if isNative(token) {
		return s.native, s.native.Resources[token]
	}
	return s.bridged, s.bridged.Resources[token]
}

func isNative(token string) bool { return strings.HasPrefix(token, "aws-native:") }

// getModule returns "iam" for both "aws:iam/role:Role" and "aws-native:iam:Role".
func getModule(token string) string {
	module, _, _ := strings.Cut(strings.Split(token, ":")[1], "/")
	return module
}

// formatShortName returns the name of a type in corrections.yaml.
func formatShortName(token string) string {
	name := getModule(token) + "." + resource.TypeName(token)
	if isNative(token) {
		return "native." + name
	}
	return name
}

// listTokens returns the tokens of both providers in order, those of pulumi-aws first.
func (s sources) listTokens() []string {
	return append(slices.Sorted(maps.Keys(s.bridged.Resources)), slices.Sorted(maps.Keys(s.native.Resources))...)
}
