package harness

import "testing"

// ForTest creates a stack that is closed when the test ends. It skips the test under -short.
func ForTest(t testing.TB, options Options) *Stack {
	t.Helper()
	if testing.Short() {
		t.Skip("starts the Pulumi CLI")
	}
	s, err := New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}
