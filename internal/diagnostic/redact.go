package diagnostic

import (
	"strconv"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// Redact replaces, in place, each name and import id that contains one of secrets. The names of the diagnostic's own
// resources stay, since they come from URNs, which are never secret.
func (d Diagnostic) Redact(secrets *value.SecretSet) {
	if secrets.IsEmpty() {
		return
	}
	resourceNames := map[string]bool{}
	for _, location := range d.Locations {
		resourceNames[resource.FormatURN(location.URN)] = true
	}
	redactName := func(name *string) {
		unquoted, _ := strconv.Unquote(*name) // empty unless the name is quoted
		if !resourceNames[*name] && (secrets.Matches(*name) || secrets.Matches(unquoted)) {
			*name = value.RedactedText
		}
	}
	redactTexts := func(texts ...Text) {
		for _, text := range texts {
			for i := range text {
				if text[i].Kind == LiteralSpan {
					redactName(&text[i].Text)
				}
			}
		}
	}
	redactTexts(d.Message)
	redactTexts(d.Details...)
	for _, fix := range d.Fixes {
		redactTexts(fix.Cautions...)
		for _, edit := range fix.Edits {
			redactTexts(edit.Instruction)
			for i := range edit.Entries {
				entry := &edit.Entries[i]
				if redactName(&entry.Label); secrets.Matches(entry.ImportID) {
					entry.ImportID = ""
				}
			}
		}
	}
}
