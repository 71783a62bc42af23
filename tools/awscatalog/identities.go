package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/resource"
)

const accountDefault = "|@account"

// buildIdentityRows returns one relationship for each type of remote object whose identity consists of inputs.
func (g *generator) buildIdentityRows() []relationshipRow {
	groups := map[string][]*identity{} // by the token of the first member
	for _, token := range g.listTokens() {
		if _, isExcluded := g.Excluded[formatShortName(token)]; isExcluded || g.coveredTypes[token] {
			continue
		}
		own := g.deriveIdentity(token)
		if other := g.findCounterpart(token); other != "" && !g.coveredTypes[other] {
			if pair := g.alignIdentities(g.deriveIdentity(other), other, own, token); pair != nil {
				if groups[other] == nil {
					groups[other] = pair[:1]
				}
				groups[other] = append(groups[other], pair[1])
				continue
			}
		}
		if own != nil && groups[token] == nil {
			groups[token] = []*identity{own}
		}
	}
	var rows []relationshipRow
	for _, token := range slices.Sorted(maps.Keys(groups)) {
		rows = append(rows, g.buildIdentityRow(groups[token]))
	}
	return rows
}

// deriveIdentity returns the identity of a type after corrections, or nil.
func (g *generator) deriveIdentity(token string) *identity {
	_, r := g.findResource(token)
	var id *identity
	if parts, isCorrected := g.Identities[formatShortName(token)]; isCorrected {
		id = &identity{token, parts, correction}
	} else if _, isExcluded := g.Excluded[formatShortName(token)]; isExcluded {
		return nil
	} else if !isNative(token) {
		id = deriveBridgedIdentity(r)
	} else if schema := g.schemas[token]; schema != nil {
		id = deriveNativeIdentity(r, schema)
	}
	return g.addNamespaceParts(id)
}

// addNamespaceParts adds the inputs that select a namespace to id, and their defaults.
func (g *generator) addNamespaceParts(id *identity) *identity {
	if id == nil {
		return nil
	}
	_, r := g.findResource(id.token)
	parts := slices.Clone(id.parts)
	for _, input := range slices.Sorted(maps.Keys(r.Inputs)) {
		fallback := cmp.Or(g.Defaults[input], g.Defaults[getModule(id.token)+"."+input])
		if fallback == "" {
			continue
		}
		i := slices.IndexFunc(parts, func(part string) bool { return getFirstInput(part) == input })
		if i < 0 {
			parts, i = slices.Insert(parts, 0, input), 0
		}
		if parts[i] == input && r.Inputs[input].Optional {
			parts[i] += "|" + fallback
		}
	}
	return &identity{id.token, parts, id.source}
}

func getFirstInput(part string) string {
	input, _, _ := strings.Cut(part, "|")
	return input
}

// findCounterpart returns the token of another pulumi-aws type that manages the same remote objects, or "".
func (g *generator) findCounterpart(token string) string {
	if name, isCorrected := g.Counterparts[formatShortName(token)]; isCorrected || !isNative(token) {
		return g.tokens[name]
	}
	prefix, typeName := cmp.Or(g.Modules[getModule(token)], getModule(token)+"."), resource.TypeName(token)
	return cmp.Or(g.foldedTokens[strings.ToLower(prefix+typeName)], g.foldedTokens[strings.ToLower(prefix+strings.TrimPrefix(typeName, "Db"))])
}

// alignIdentities returns the identities of two counterparts with their parts in the order of the first, or nil if the
// parts do not correspond. A type without an identity takes that of the other.
func (g *generator) alignIdentities(first *identity, firstToken string, second *identity, secondToken string) []*identity {
	switch {
	case first == nil && second == nil:
		return nil
	case first == nil:
		first = g.translateIdentity(second, firstToken)
	case second == nil:
		second = g.translateIdentity(first, secondToken)
	}
	if first == nil || second == nil || len(first.parts) != len(second.parts) {
		return nil
	}
	remaining, parts := slices.Clone(second.parts), make([]string, len(first.parts))
	for i, part := range first.parts {
		input := g.translateInput(getFirstInput(part), secondToken)
		if j := slices.IndexFunc(remaining, func(other string) bool { return getFirstInput(other) == input }); j >= 0 {
			parts[i] = remaining[j]
			remaining = slices.Delete(remaining, j, j+1)
		}
	}
	if len(remaining) > 1 {
		return nil
	}
	if len(remaining) == 1 { // the last part corresponds by elimination
		parts[slices.Index(parts, "")] = remaining[0]
	}
	for i, part := range first.parts { // @account marks the part as the object's account, so both types need it
		if strings.HasSuffix(part, accountDefault) && !strings.HasSuffix(parts[i], accountDefault) {
			parts[i] += accountDefault
		}
	}
	return []*identity{first, {secondToken, parts, second.source}}
}

// translateIdentity returns id in terms of the inputs of another type, or nil if that type lacks one.
func (g *generator) translateIdentity(id *identity, token string) *identity {
	translated := &identity{token: token, source: counterpart}
	for _, part := range id.parts {
		input := g.translateInput(getFirstInput(part), token)
		if input == "" {
			return nil
		}
		translated.parts = append(translated.parts, input+strings.TrimPrefix(part, getFirstInput(part)))
	}
	return g.addNamespaceParts(translated)
}

func (g *generator) translateInput(input, token string) string {
	_, r := g.findResource(token)
	return findInput(r, input)
}

func (g *generator) buildIdentityRow(group []*identity) relationshipRow {
	first := group[0]
	row := relationshipRow{
		ID: "identity-" + formatRowName(first.token), DisplayName: formatDisplayName(first.token), Identity: true,
		Scope: g.getScope(first.token), FoldCase: slices.Contains(g.FoldCase, getModule(first.token)), Evidence: "documented",
	}
	var sourceTexts []string
	for _, id := range group {
		writer := writerRow{Type: id.token}
		if len(id.parts) > 0 {
			writer.Subject = "{" + strings.Join(id.parts, "}/{") + "}"
		}
		if slices.Contains(g.KeptOnDelete, formatShortName(id.token)) {
			writer.OnDelete = "keeps"
		}
		row.Writers = append(row.Writers, writer)
		if id.source != counterpart && !slices.Contains(sourceTexts, string(id.source)) {
			sourceTexts = append(sourceTexts, string(id.source))
		}
	}
	row.Source = strings.Join(sourceTexts, "; ")
	return row
}

// getScope returns "account" for the types of global services, to which pulumi-aws gives no region input. The narrower
// "region" can only miss a conflict, so it is the scope of every other type.
func (g *generator) getScope(token string) string {
	_, r := g.findResource(token)
	if _, isRegional := r.Inputs["region"]; isRegional || isNative(token) {
		return "region"
	}
	return "account"
}

// formatRowName returns "iam-role-policy" for a RolePolicy of pulumi-aws, and "native-iam-role-policy" for aws-native's.
func formatRowName(token string) string { return strings.Join(splitWords(formatShortName(token)), "-") }

// formatDisplayName returns "iam role policy" for a RolePolicy.
func formatDisplayName(token string) string {
	return getModule(token) + " " + strings.Join(splitWords(resource.TypeName(token)), " ")
}
