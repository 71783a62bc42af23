package harness

import (
	"encoding/json/v2"
	"net/http"
)

// serveVault mocks the transit engine of HashiCorp Vault with the identity function. State is encrypted as usual, but
// no command derives a key from a passphrase, which is most of the cost of a short command.
func serveVault(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Plaintext  string `json:"plaintext"`
		Ciphertext string `json:"ciphertext"`
	}
	if err := json.UnmarshalRead(r.Body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request.Plaintext, request.Ciphertext = request.Ciphertext, request.Plaintext
	_ = json.MarshalWrite(w, map[string]any{"data": request}) // The CLI reports a truncated response.
}
