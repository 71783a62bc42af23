// Package cloudconformance tests Truce with the real Terraform providers for Google Cloud and GitHub, behind the Pulumi
// Terraform bridge and the Pulumi CLI. The cloud APIs are loopback stand-ins, and the credentials are dummies.
//
//	micromamba create -y -p "$PWD/bin/conda" -c conda-forge terraform-provider-google=7.33.0 terraform-provider-github=5.45.0
//	TRUCE_CONDA_PREFIX="$PWD/bin/conda" go test ./tools/cloudconformance
//
// The tests are skipped if TRUCE_CONDA_PREFIX is not set.
package cloudconformance
