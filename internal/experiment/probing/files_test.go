package probing_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

const items, layers = 60, 3

// state is noise that float16 holds exactly, but for one feature of layer 1,
// which shows whether the item is odd.
func state(item, layer, feature int) float64 {
	value := float64(rand.New(rand.NewPCG(uint64(item), uint64(layer*width+feature))).IntN(64)) / 32
	if layer == 1 && feature == 4 {
		value += float64(20 * (item % 2))
	}
	return value
}

func npyHeader(dtype, fortran, shape string) []byte {
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", dtype, fortran, shape)
	return append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text))), text...)
}

func npy(dtype, fortran string, layers int, shape string, at func(item, layer, feature int) float64) []byte {
	var order binary.AppendByteOrder = binary.LittleEndian
	if dtype[0] == '>' {
		order = binary.BigEndian
	}
	data := npyHeader(dtype, fortran, shape)
	for i := range items * layers * width {
		v := at(i/width/layers, i/width%layers, i%width)
		if fortran == "True" {
			v = at(i%items, i/items%layers, i/items/layers)
		}
		switch dtype[2] {
		case '2':
			data = order.AppendUint16(data, float16.Fromfloat32(float32(v)).Bits())
		case '4':
			data = order.AppendUint32(data, math.Float32bits(float32(v)))
		default:
			data = order.AppendUint64(data, math.Float64bits(v))
		}
	}
	return data
}

func labelLines(even, odd string) string {
	var lines strings.Builder
	for i := range items {
		fmt.Fprintf(&lines, "{\"label\": %s, \"group\": %d}\n", []string{even, odd}[i%2], i/6)
	}
	return lines.String()
}

func fromFiles(t *testing.T, array []byte, labels string, opts probing.Options) (*probing.Results, error) {
	t.Helper()
	x, l := filepath.Join(t.TempDir(), "x.npy"), filepath.Join(t.TempDir(), "l.jsonl")
	for path, data := range map[string][]byte{x: array, l: []byte(labels)} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return probing.FromFiles(t.Context(), x, l, opts)
}

func TestEveryEncodingGivesTheSameResult(t *testing.T) {
	var first []byte
	for _, dtype := range []string{"<f2", "<f4", "<f8", ">f2", ">f4", ">f8"} {
		for _, fortran := range []string{"False", "True"} {
			r, err := fromFiles(t, npy(dtype, fortran, layers, "60, 3, 8", state), labelLines("0", "1"), probing.Options{})
			if err != nil {
				t.Fatal(err)
			}
			got, err := json.Marshal(r)
			if err != nil {
				t.Fatal(err)
			}
			if first == nil {
				first = got
			}
			if p := r.Probes[0]; *p.BestLayer != 1 || p.Accuracy.Value != 1 || !bytes.Equal(got, first) {
				t.Errorf("%s, Fortran order %s: got %s", dtype, fortran, got)
			}
		}
	}
}

func TestOneLayerWithLabelsOfAnyKind(t *testing.T) {
	array := npy("<f4", "False", 1, "60, 8", func(item, _, feature int) float64 { return state(item, 1, feature) })
	for _, labels := range []string{
		labelLines(`"no"`, `"yes"`), labelLines("false", "true"), strings.Replace(labelLines("0", "1"), `"label": 1`, `"label": 1.0`, 5),
	} {
		r, err := fromFiles(t, array, labels, probing.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if p := r.Probes[0]; len(p.Layers) != 1 || len(p.Classes) != 2 || p.Accuracy.Value != 1 || p.Groups != 10 {
			t.Errorf("got %+v", p)
		}
	}
}

func TestStrayLabelIsPointedOut(t *testing.T) {
	labels := strings.Replace(labelLines("0", "1"), `"label": 1`, `"label": "l"`, 1)
	r, err := fromFiles(t, npy("<f4", "False", layers, "60, 3, 8", state), labels, probing.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if notes := r.Probes[0].Notes; len(notes) != 1 || !strings.Contains(notes[0], `"l" (1)`) {
		t.Errorf("notes %q", notes)
	}
	labels = strings.Replace(labels, `"l"`, `"NaN"`, 1)
	_, err = fromFiles(t, npy("<f4", "False", layers, "60, 3, 8", state), labels, probing.Options{})
	testenv.WantBadInput(t, err, `:2: the label "NaN" marks a missing value`)
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	good, labels := npy("<f4", "False", layers, "60, 3, 8", state), labelLines("0", "1")
	withNaN := func(item, layer, feature int) float64 {
		if item == 41 && layer == 2 && feature == 5 {
			return math.NaN()
		}
		return 0
	}
	for want, array := range map[string][]byte{
		"x.npy: not a .npy file":                       []byte("1,2,3\n"),
		"x.npy: this is an archive":                    []byte("PK\x03\x04"),
		"x.npy: the header is damaged":                 good[:30],
		"5760 bytes of values, and the file has 5759":  good[:len(good)-1],
		`the type "<i8"`:                               npyHeader("<i8", "False", "60, 8"),
		"the shape is (60,)":                           append(npyHeader("<f4", "False", "60,"), make([]byte, 240)...),
		"the shape is (60, 0)":                         npyHeader("<f4", "False", "60, 0"),
		"bytes of values, and the file has 0":          npyHeader("<f4", "False", "4294967296, 4294967296"),
		"x.npy: row 41 holds NaN at layer 2, column 5": npy("<f4", "False", layers, "60, 3, 8", withNaN),
		"row 41 holds NaN at layer 2, column 5":        npy("<f2", "True", layers, "60, 3, 8", withNaN),
	} {
		_, err := fromFiles(t, array, labels, probing.Options{})
		testenv.WantBadInput(t, err, want)
	}
	for want, extra := range map[string]string{
		"l.jsonl has 61 labels":  `{"label": 1, "group": 1}`,
		`l.jsonl:61: no "label"`: `{"label": null, "group": 1}`,
		`l.jsonl:61: no "group"`: `{"label": 1}`,
		"l.jsonl:61":             `{"label": [1], "group": 1}`,
	} {
		_, err := fromFiles(t, good, labels+extra, probing.Options{})
		testenv.WantBadInput(t, err, want)
	}
	_, err := fromFiles(t, good, labels, only("side"))
	testenv.WantBadInput(t, err, "do not apply to --states")
}

func TestSpellingsOfALabelAreOneClass(t *testing.T) {
	array := npy("<f4", "False", layers, "60, 3, 8", state)
	clean := testenv.Must(fromFiles(t, array, labelLines("0", "1"), probing.Options{})).Probes[0]
	for _, spellings := range [][]string{
		{`"no"`, `"yes"`, `"No"`, `" YES"`}, {`0`, `1`, `0.0`, `"1.00"`}, {`false`, `true`, `"False"`, `"TRUE"`},
		{`"a b"`, `"caf\u00e9"`, `"a  b"`, `"cafe\u0301"`},
	} {
		var lines strings.Builder
		for i := range items {
			fmt.Fprintf(&lines, "{\"label\": %s, \"group\": \"%c%d\"}\n", spellings[i%4], "Tt"[i%2], i/6)
		}
		p := testenv.Must(fromFiles(t, array, lines.String(), probing.Options{})).Probes[0]
		if len(p.Classes) != 2 || p.Groups != 10 || p.Accuracy != clean.Accuracy {
			t.Errorf("%s: classes %v in %d groups, accuracy %v", spellings, p.Classes, p.Groups, p.Accuracy)
		}
	}
}

func TestMixedCaseLabelsScoreAsTheCleanOnes(t *testing.T) {
	probe := func(labels string) probing.Probe {
		dir := testenv.Shared(t, "faults/files")
		return testenv.Must(probing.FromFiles(t.Context(), filepath.Join(dir, "X.npy"), filepath.Join(dir, labels),
			probing.Options{})).Probes[0]
	}
	if got, want := probe("labels-case.jsonl"), probe("labels.jsonl"); got.Accuracy != want.Accuracy ||
		math.Abs(got.Accuracy.Value-0.733) > 0.001 {
		t.Errorf("the accuracy is %v, and %v with clean labels", got.Accuracy, want.Accuracy)
	}
}

func TestGroupsThatShareARowAreOneGroup(t *testing.T) {
	const distinct = 20
	var labels strings.Builder
	for i := range items {
		fmt.Fprintf(&labels, "{\"label\": %d, \"group\": %d}\n", i%2, i)
	}
	for _, rounding := range []float64{0, 1e-4} {
		array := npy("<f4", "False", layers, "60, 3, 8", func(item, layer, feature int) float64 {
			if layer == 0 {
				return 1 // as the embedding of a last token that all prompts share
			}
			return state(item%distinct, layer+1, feature) + rounding*state(item, layer+1, feature)
		})
		p := testenv.Must(fromFiles(t, array, labels.String(), probing.Options{})).Probes[0]
		if p.Groups != distinct || p.Conditional.Significant || probing.Significant(p.Gain) ||
			!strings.Contains(p.Notes[0], "40 fewer") {
			t.Errorf("rounding %v: %d groups, accuracy %v, notes %q", rounding, p.Groups, p.Accuracy, p.Notes)
		}
	}
}
