// Package version says which release of Truce is running.
package version

// release is the version of this source tree. A release build sets it from the tag.
var release = "0.2.0"

// String returns the version, as semver without a leading "v".
func String() string { return release }
