// Package policies embeds the page of each policy, so that the manual and `truce explain` are one text.
package policies

import "embed"

//go:embed *.md
var pages embed.FS

// Page returns a policy's page as Markdown.
func Page(policy string) (string, error) {
	page, err := pages.ReadFile(policy + ".md")
	return string(page), err
}
