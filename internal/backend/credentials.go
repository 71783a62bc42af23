package backend

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A storedAccount is what `pulumi login` stores for one backend URL.
type storedAccount struct {
	AccessToken string `json:"accessToken"`
	Insecure    bool   `json:"insecure"`
}

// readStoredAccount returns the zero account if there is none for apiURL.
//
// The SDK's workspace package reads this file too, but importing it makes every command query the terminal at start-up.
func readStoredAccount(apiURL string) (storedAccount, error) {
	home, _ := os.UserHomeDir() // without one, the file is not found
	directory := cmp.Or(os.Getenv("PULUMI_CREDENTIALS_PATH"), os.Getenv("PULUMI_HOME"), filepath.Join(cmp.Or(home, os.DevNull), ".pulumi"))
	path := filepath.Join(directory, "credentials.json")
	text, err := os.ReadFile(path) //nolint:gosec // the user's own environment names the file
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return storedAccount{}, err
	}
	var file struct {
		Accounts          map[string]storedAccount `json:"accounts"`
		EncryptionVersion *int                     `json:"$pulumiSecureStore"`
	}
	if len(text) > 0 && json.Unmarshal(text, &file) != nil { // the decoder's error could quote a token
		return storedAccount{}, fmt.Errorf("%s is not a valid credentials file", path)
	}
	if file.EncryptionVersion != nil {
		return storedAccount{}, fmt.Errorf("%s is encrypted; set PULUMI_ACCESS_TOKEN, and PULUMI_BACKEND_URL for a self-hosted server", path)
	}
	return file.Accounts[apiURL], nil
}
