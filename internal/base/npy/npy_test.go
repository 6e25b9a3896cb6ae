package npy

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"
)

func TestRows(t *testing.T) {
	values := []float32{1, 2, 3, 4, 5, 6}
	fortran := bytes.Replace(Encode(values, 2, 3), []byte("False"), []byte("True "), 1)
	for name, c := range map[string]struct {
		file []byte
		want [][]float32
	}{
		"vector":  {Encode(values, 6), [][]float32{values}},
		"matrix":  {Encode(values, 2, 3), [][]float32{{1, 2, 3}, {4, 5, 6}}},
		"Fortran": {fortran, [][]float32{{1, 3, 5}, {2, 4, 6}}},
	} {
		if got, err := Rows(c.file); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
	for want, file := range map[string][]byte{
		"want a vector or a matrix": Encode(values, 1, 2, 3),
		"needs 28 bytes":            Encode(values, 7),
		"holds NaN in column 1":     Encode([]float32{0, float32(math.NaN())}, 2),
		"not a .npy file":           []byte("1,2,3"),
		"cut short":                 Encode(values, 6)[:20],
	} {
		if _, err := Rows(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRows(f *testing.F) {
	f.Add(Encode([]float32{1, 2, 3, 4}, 2, 2))
	f.Add(Encode(nil, 0))
	f.Fuzz(func(t *testing.T, file []byte) {
		if rows, err := Rows(file); err == nil && (len(rows) == 0 || 2*len(rows)*len(rows[0]) > len(file)) {
			t.Errorf("%d bytes gave %d rows", len(file), len(rows))
		}
	})
}
