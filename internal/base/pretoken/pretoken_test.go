package pretoken

import "testing"

// What Apply does is compared with transformers in the tests of models.
func TestUnknownStepsAreRefused(t *testing.T) {
	for _, value := range []string{`{"nfkc": true}`, `{"space": "sometimes"}`, `{"space": "always", "added": [""]}`, `{"nfc": tr`} {
		if steps, err := Decode(value); err == nil {
			t.Errorf("%s was read as %+v", value, steps)
		}
	}
}
