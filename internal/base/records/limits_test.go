package records

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func TestLimitsAreNamed(t *testing.T) {
	const header = "first_name,says,age\n"
	if _, _, err := tableRows(strings.Repeat("title\n", 29)+header+"a,b,1", people); err != nil {
		t.Error(err)
	}
	titled := strings.Repeat("title\n", 30) + header + "a,b,1"
	_, _, err := tableRows(titled, Schema{Required: people.Required, Headerless: true})
	if err == nil || !strings.Contains(err.Error(), "the limit of 29 title lines") {
		t.Errorf("without a header, got %v", err)
	}
	for text, want := range map[string]string{
		titled: "the limit of 29 title lines",
		strings.Repeat("x,", MaxColumns) + header:                           "f:1: the row has more than the limit of 16384 columns",
		header + strings.Repeat(",", MaxColumns):                            "f:2: the row has more than the limit of 16384 columns",
		header + `a,"` + strings.Repeat("x", MaxRecord) + `",1`:             "f:2: the row is longer than the limit of 16 MiB",
		gzipped(strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 10000)): "f: the file unpacks to more than the limit of 500 times",
	} {
		if _, _, err := tableRows(text, people); !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWrittenCellsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringOf(rapid.SampledFrom([]rune("xé \"\n\t,;|{")))
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 1, 5).Draw(t, "rows")
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator"), rapid.Bool().Draw(t, "CRLF")
		_ = w.Write([]string{"a", "b", "id"})
		for _, row := range rows {
			_ = w.Write(append(row[:2:2], "1"))
		}
		w.Flush()
		var got [][]string
		for row, err := range TableFrom("f", &text, Schema{Required: []string{"a", "b"}}) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, []string{row.Raw("a"), row.Raw("b")})
		}
		if !slices.EqualFunc(got, rows, slices.Equal) {
			t.Fatalf("read %q", got)
		}
	})
}

func FuzzTable(f *testing.F) {
	f.Add("title\nfirst_name;says;age\n\"a\"\"\nb\";\xe9;1,0\n", false)
	f.Add("sep=,\n0,1,2\na,b,3\n", true)
	f.Add(`[{"first_name":{"a":1},"says":"\u00e9","age":null}]`, false)
	f.Add(gzipped("a\tb\t1\n"), true)
	f.Fuzz(func(t *testing.T, text string, headerless bool) {
		_, lines, err := tableRows(text, Schema{Required: people.Required, Headerless: headerless})
		if err != nil && (!usererr.Is(err) || errors.Is(err, io.EOF)) || err == nil && (len(lines) == 0 || !slices.IsSorted(lines)) {
			t.Errorf("got lines %v, %v", lines, err)
		}
	})
}
