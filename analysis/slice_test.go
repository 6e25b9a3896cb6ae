package analysis

import "testing"

func TestSlicesAreEqualWhateverTheOrderOfKeys(t *testing.T) {
	x := Slice{}.With("b", "old").With("ab", "2").With("a", "1").With("c", "").With("b", "3")
	y := Slice{}.With("a", "1").With("c", "").With("b", "3").With("ab", "2")
	if want := "a=1, ab=2, b=3, c="; x != y || x.String() != want {
		t.Errorf("%q and %q, want both %q", x, y, want)
	}
}
