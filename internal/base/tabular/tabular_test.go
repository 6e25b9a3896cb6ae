package tabular_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/fairprobe/fairprobe/internal/base/tabular"
)

type record struct {
	Text  *string  `parquet:"text,optional"`
	Count *int     `parquet:"count,optional"`
	Score *float64 `parquet:"score,optional"`
}

// The names are out of alphabetical order on purpose.
var columns = []tabular.Column[record]{
	tabular.Text("text", func(r record) *string { return r.Text }),
	tabular.Int("count", func(r record) *int { return r.Count }),
	tabular.Float("score", func(r record) *float64 { return r.Score }),
}

func written(t *testing.T, format tabular.Format[record], records ...record) *bytes.Reader {
	t.Helper()
	var out bytes.Buffer
	table := format(&out, columns)
	for _, r := range records {
		if err := table.Write(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := table.Close(); err != nil {
		t.Fatal(err)
	}
	return bytes.NewReader(out.Bytes())
}

func TestCSVKeepsNumbersAndDefusesOnlyText(t *testing.T) {
	records := []record{{new("a, \"b\"\nc"), new(-3), new(-1.0 / 3)}, {}, {new("1-1"), new(0), new(math.NaN())}}
	want := [][]string{{"text", "count", "score"}, {"a, \"b\"\nc", "-3", "-0.3333333333333333"}, {"", "", ""}, {"1-1", "0", ""}}
	for _, formula := range []string{"=1+1", "+1", "-1", "@SUM(A1)", " \n=1", "\tx", "\rx"} {
		records, want = append(records, record{Text: &formula}), append(want, []string{"'" + formula, "", ""})
	}
	got, err := csv.NewReader(written(t, tabular.CSV[record], records...)).ReadAll()
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %q (%v), want %q", got, err, want)
	}
}

func TestParquetKeepsValuesNullsAndColumnOrder(t *testing.T) {
	want := []record{{new("=1+1"), new(-3), new(-1.0 / 3)}, {}, {new(""), new(0), new(0.0)}, {Text: new("a\uFFFD")}}
	records := append(slices.Clone(want[:3]), record{Text: new("a\xff"), Score: new(math.NaN())})
	for i := range 1 << 16 { // into a second row group
		records, want = append(records, record{Count: &i}), append(want, record{Count: &i})
	}
	data := written(t, tabular.Parquet[record], records...)
	if got, err := parquet.Read[record](data, data.Size()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read other rows than were written: %d of %d (%v)", len(got), len(want), err)
	}
	file, err := parquet.OpenFile(data, data.Size())
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Concat(file.Schema().Columns()...); !slices.Equal(got, []string{"text", "count", "score"}) {
		t.Errorf("the columns are %q", got)
	}
}

type fullDisk struct{}

var errFull = errors.New("no space left")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAFailedWriteIsReported(t *testing.T) {
	for name, format := range map[string]tabular.Format[record]{"CSV": tabular.CSV[record], "Parquet": tabular.Parquet[record]} {
		table := format(fullDisk{}, columns)
		if err := errors.Join(table.Write(record{}), table.Close()); !errors.Is(err, errFull) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
