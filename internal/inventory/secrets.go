package inventory

import (
	"slices"

	"github.com/truce-iac/truce/internal/ownership"
)

// hasSecretKey reports whether a claim's partition key may be secret. Only its entries show that it is not.
func hasSecretKey(record *ownership.ClaimRecord) bool {
	return record.Key != "" && !slices.ContainsFunc(record.Entries, func(o *ownership.ObjectRecord) bool { return o != nil && !o.IsSecret })
}

// redactSecrets replaces the secret names and partition keys of a record by their digests.
func redactSecrets(record *ownership.ClaimRecord, s salt) {
	if hasSecretKey(record) {
		record.Key = s.digest(record.Key)
	}
	for _, object := range listObjects(*record) {
		if !object.IsSecret {
			continue
		}
		object.Text = ""
		for _, text := range []*string{&object.Name, &object.Key} {
			if *text != "" {
				*text = s.digest(*text)
			}
		}
	}
}

// localNames maps digests to the names and partition keys that the local stack uses. It computes digests only once a
// record has a secret.
type localNames struct {
	salt            salt
	pendingObjects  []*ownership.ObjectRecord
	objectsByDigest map[string]*ownership.ObjectRecord
	keysByDigest    map[string]string
}

func (n *localNames) addObjects(objects ...*ownership.ObjectRecord) {
	n.pendingObjects = append(n.pendingObjects, objects...)
}

func (n *localNames) computeDigests() {
	if n.objectsByDigest == nil {
		n.objectsByDigest, n.keysByDigest = map[string]*ownership.ObjectRecord{}, map[string]string{}
	}
	for _, object := range n.pendingObjects {
		n.objectsByDigest[n.salt.digest(object.Name)] = object
		if object.Key != "" {
			n.keysByDigest[n.salt.digest(object.Key)] = object.Key
		}
	}
	n.pendingObjects = nil
}

// restoreKey reports whether key is empty or the digest of a local key, which then replaces it.
func (n *localNames) restoreKey(key *string) bool {
	n.computeDigests()
	local, exists := n.keysByDigest[*key]
	if exists {
		*key = local
	}
	return exists || *key == ""
}

// restoreSecrets replaces each digest in a record by the local text that has it. An object without a local match keeps
// its digest as its name or, if isIncremental is true, becomes unknown.
func (n *localNames) restoreSecrets(record *ownership.ClaimRecord, isIncremental bool) {
	if hasSecretKey(record) {
		n.restoreKey(&record.Key)
	}
	restoreObject := func(object *ownership.ObjectRecord) *ownership.ObjectRecord {
		if !hasName(object) || !object.IsSecret {
			return object
		}
		hasLocalKey := n.restoreKey(&object.Key)
		local := n.objectsByDigest[object.Name]
		if local != nil {
			object.Name, object.Text = local.Name, local.Text
		}
		if isIncremental && (local == nil || !hasLocalKey) {
			record.IsPartial = true
			return nil
		}
		return object
	}
	record.OwningObject = restoreObject(record.OwningObject)
	for _, objects := range [][]*ownership.ObjectRecord{record.Entries, record.Exceptions} {
		for i, object := range objects {
			objects[i] = restoreObject(object)
		}
	}
}
