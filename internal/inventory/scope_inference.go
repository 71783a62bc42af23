package inventory

import (
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/ownership"
)

// FindAccount returns the account of a provider whose settings and resources do not give one, as in the first preview
// of a stack, or "". It is the account that the local stack had with the same credential settings. Failing that, it is
// the one that all stacks with these settings have, unless the credentials are ambient.
func (v *View) FindAccount(credentialKey string) string {
	digest := v.inventory.header.Salt.digest(credentialKey)
	var localAccounts, otherAccounts []string
	for i, stack := range v.inventory.header.Stacks {
		switch account := stack.Accounts[digest]; {
		case account == "":
		case v.isLocal[i]:
			localAccounts = append(localAccounts, account)
		case strings.Contains(credentialKey, "/"): // the key of ambient credentials is only the cloud's name
			otherAccounts = append(otherAccounts, account)
		}
	}
	if len(localAccounts) == 0 {
		localAccounts = otherAccounts
	}
	if accounts := slices.Compact(localAccounts); len(accounts) == 1 {
		return accounts[0]
	}
	return ""
}

const inferredScopeNotice = " One stack does not show its account or region, and is taken to be in that of the only object " +
	"with the name that it refers to. If that is wrong, state them in its provider's settings."

// inferredScopes maps the tokens of a stack's unknown accounts and regions to their inferred values.
type inferredScopes struct{ accounts, regions map[string]string }

func newInferredScopes() inferredScopes {
	return inferredScopes{accounts: map[string]string{}, regions: map[string]string{}}
}

// inferScopes adds to inferred what a claim's references imply. An object that a stack names and does not create must
// exist in the stack's scope, so if the inventory's stacks create it in exactly one scope, it is that one.
func (v *View) inferScopes(inferred inferredScopes, claim *ownership.Claim) error {
	objects := []*ownership.Object{claim.OwningObject}
	for _, entry := range claim.Entries {
		objects = append(objects, entry.InverseObject)
	}
	for _, object := range objects {
		if object == nil || object.Kind() == nil || object.GetIdentity().IsKnown() || claim.Writer.Relationship.Identity {
			continue
		}
		record := object.ToRecord()
		scope := inferred.resolveScope(record.ScopeRecord)
		// A qualified name, such as an ARN, can refer to another account.
		isInOwnScope := object.Kind().Local || object.Kind().NormalizeName(record.Text).Account == ""
		if record.ManagedType != "" || !isInOwnScope || !scope.IsAccountUnknown && !scope.IsRegionUnknown {
			continue
		}
		producers, err := v.inventory.findPostings(postingQuery{hashProducerKey(v.inventory.header.Salt, object.GetIdentity()), newIndexScope(scope)})
		if err != nil {
			return err
		}
		if len(producers) == 0 || slices.ContainsFunc(producers, func(p posting) bool { return p.scopeIndex != producers[0].scopeIndex }) {
			continue
		}
		producerScope := v.inventory.header.Scopes[producers[0].scopeIndex]
		if scope.IsAccountUnknown && !producerScope.IsAccountUnknown {
			inferred.accounts[scope.Account] = producerScope.Account
		}
		if scope.IsRegionUnknown && !producerScope.IsRegionUnknown {
			inferred.regions[scope.Region] = producerScope.Region
		}
	}
	return nil
}

// localizeClaim returns storedClaim, which resolver restored from record, with scopes that are comparable with local ones.
func (v *View) localizeClaim(resolver *ownership.Resolver, record ownership.ClaimRecord, storedClaim *ownership.Claim) (*ownership.Claim, error) {
	inferred := newInferredScopes()
	if err := v.inferScopes(inferred, storedClaim); err != nil {
		return nil, err
	}
	isInferred := len(inferred.accounts)+len(inferred.regions) > 0
	for _, object := range listObjects(record) {
		object.ScopeRecord = inferred.resolveScope(object.ScopeRecord)
		isInferred = v.inferredScopes.localizeScope(&object.ScopeRecord, resolver.Name) || isInferred
	}
	if isInferred {
		resolver.Provenance = v.formatProvenance(resolver.Name) + inferredScopeNotice
	}
	return resolver.RestoreClaim(record)
}

// resolveScope replaces the unknown parts of a scope by their inferred values.
func (s inferredScopes) resolveScope(scope ownership.ScopeRecord) ownership.ScopeRecord {
	if account, isInferred := s.accounts[scope.Account]; isInferred && scope.IsAccountUnknown {
		scope.Account, scope.IsAccountUnknown = account, false
	}
	if region, isInferred := s.regions[scope.Region]; isInferred && scope.IsRegionUnknown {
		scope.Region, scope.IsRegionUnknown = region, false
	}
	return scope
}

// localizeScope rewrites a scope of another stack for comparison with local ones. An inferred part becomes the local
// token, and an unknown part gets a token of its own. It reports whether a part was inferred.
func (s inferredScopes) localizeScope(scope *ownership.ScopeRecord, stackName string) bool {
	localizePart := func(part *string, isUnknown *bool, inferred map[string]string) bool {
		if *isUnknown {
			*part = "inventory:" + stackName
			return false
		}
		var tokens []string
		for token, value := range inferred {
			if value == *part {
				tokens = append(tokens, token)
			}
		}
		if len(tokens) > 0 {
			*part, *isUnknown = slices.Min(tokens), true
		}
		return len(tokens) > 0
	}
	isAccountInferred := localizePart(&scope.Account, &scope.IsAccountUnknown, s.accounts)
	return localizePart(&scope.Region, &scope.IsRegionUnknown, s.regions) || isAccountInferred
}
