package value

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretSetMarksCopies(t *testing.T) {
	var secrets, other SecretSet
	secrets.Add(map[string]any{"plain": "public", "name": Secret{Value: "tenant-a"}, "pin": Secret{Value: "ab"}})
	assert.False(t, secrets.Matches("vault/key"))
	other.Add(Secret{Value: `{"Effect":"Allow","Resource":["vault/key"]}`})
	secrets.Merge(&other)
	for text, expected := range map[string]bool{
		"tenant-a": true, "role/tenant-a-admin": true, "ab": true, "vault/key": true,
		"public": false, "table": false, "Allow": false, "": false,
	} {
		assert.Equal(t, expected, ContainsSecret(secrets.Mark([]any{text})), text)
		assert.Equal(t, expected, ContainsSecret(secrets.Mark(map[string]any{text: 1.0})), "key %s", text)
	}
}
