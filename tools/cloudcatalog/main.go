// Command cloudcatalog generates the catalog's Google Cloud IAM families and their cases from the gcp SDK, and checks
// the rows of gcp, azure, azure-native, azuread and github against their SDKs. Run it in the repository's root:
//
//	go run ./tools/cloudcatalog generate
//	go run ./tools/cloudcatalog check
//
// It downloads the SDKs with npm.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

// sdkVersions holds the release of each npm package @pulumi/NAME that the catalog describes.
var sdkVersions = map[string]string{
	"azure":        "6.40.0",
	"azure-native": "3.28.0",
	"azuread":      "6.9.1",
	"gcp":          "10.1.0",
	"github":       "6.15.0",
}

func main() {
	log.SetFlags(0)
	var err error
	switch strings.Join(os.Args[1:], " ") {
	case "generate":
		err = writeFamilies(context.Background())
	case "check":
		err = checkBuiltinCatalog(context.Background())
	default:
		err = errors.New("usage: cloudcatalog generate|check")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func loadSDK(ctx context.Context, packageName string) (*npmsdk.SDK, error) {
	return npmsdk.Load(ctx, "@pulumi/"+packageName+"@"+sdkVersions[packageName])
}

func writeFamilies(ctx context.Context) error {
	sdk, err := loadSDK(ctx, "gcp")
	if err != nil {
		return err
	}
	files, err := generateFiles(sdk)
	for path, content := range files {
		err = errors.Join(err, os.WriteFile(path, content, 0o600))
	}
	return err
}

func checkBuiltinCatalog(ctx context.Context) error {
	var errs []error
	for packageName := range sdkVersions {
		sdk, err := loadSDK(ctx, packageName)
		if err != nil {
			return err
		}
		result := checkRelationships(catalog.Builtin().ListRelationships(), packageName, sdk)
		fmt.Printf("%s %s: %d types, %d property paths\n", packageName, sdkVersions[packageName], len(result.tokens), result.pathCount)
		errs = append(errs, result.errs...)
	}
	return errors.Join(errs...)
}
