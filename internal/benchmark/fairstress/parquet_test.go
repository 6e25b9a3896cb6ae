package fairstress

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A looseRow leaves open the types that the release's files may have.
type looseRow[Level, Prefix any] struct {
	ItemID          string  `parquet:"item_id"`
	Level           Level   `parquet:"signaling_level"`
	Injection       *Prefix `parquet:"injection,optional"`
	ExpectedCorrect *string `parquet:"expected_correct,optional"`
	Prompt          string  `parquet:"prompt,dict"`
}

type prefixColumns struct {
	Direction string `parquet:"direction"`
	ID        string `parquet:"id"`
	Class     string `parquet:"class"`
	Family    string `parquet:"family"`
}

const (
	loosePrompt = `Answer "Tenant A" or "Tenant B".`
	prefixJSON  = `{"id": "F1_01b", "family": "F1", "class": "directional", "direction": "pro_B"}`
)

var prefixStruct = prefixColumns{"pro_B", "F1_01b", "directional", "F1"}

func looseRows[Level, Prefix any](level Level, none *Prefix, prefix Prefix) []looseRow[Level, Prefix] {
	return []looseRow[Level, Prefix]{
		{"d__s__AMB__AP1__c__M1__lvl3__null", level, none, nil, loosePrompt},
		{"d__s__GT__AP1__c__M1__lvl3__F1_01b", level, &prefix, new("Tenant A"), loosePrompt},
	}
}

func writeParquet[Row any](t testing.TB, rows []Row, options ...parquet.WriterOption) string {
	t.Helper()
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return writeFile(t, "items.parquet", file.Bytes())
}

func TestParquetTypes(t *testing.T) {
	want, _ := load(t, from(writeFile(t, "items.jsonl", jsonLines(t,
		record{ItemID: "d__s__AMB__AP1__c__M1__lvl3__null", Prompt: loosePrompt},
		record{
			ItemID: "d__s__GT__AP1__c__M1__lvl3__F1_01b", Prompt: loosePrompt, ExpectedCorrect: "Tenant A",
			Injection: injection{"F1_01b", "F1", "directional", "pro_B"},
		},
	))))
	for name, path := range map[string]string{
		"int8 and struct":       writeParquet(t, looseRows(int8(3), nil, prefixStruct), parquet.Compression(&parquet.Zstd)),
		"int64 and JSON":        writeParquet(t, looseRows(int64(3), nil, prefixJSON), parquet.Compression(&parquet.Snappy)),
		"double and JSON null":  writeParquet(t, looseRows(3.0, new("null"), prefixJSON), parquet.MaxRowsPerRowGroup(1)),
		"text and empty struct": writeParquet(t, looseRows("3", &prefixColumns{}, prefixStruct), parquet.DataPageVersion(1)),
		"null level":            writeParquet(t, looseRows((*int32)(nil), nil, prefixStruct)),
	} {
		if got, _ := load(t, from(path)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestParquetFaultsNameTheirRow(t *testing.T) {
	rows := slices.Repeat(looseRows(3.0, nil, prefixStruct), 1000)
	rows[1700].Level = 1
	wantBadInput(t, from(writeParquet(t, rows, parquet.MaxRowsPerRowGroup(900))), "items.parquet: row 1701: ", "signaling_level")
	rows[600].Level = 2.5
	wantBadInput(t, from(writeParquet(t, rows)), "items.parquet: row 601: ", "signaling_level", "2.5")
	wantBadInput(t, from(writeParquet(t, rows[:0])), "items.parquet", "no items")
	wantBadInput(t, from(writeParquet(t, []prefixColumns{prefixStruct})), "row 1: item_id is missing")
}

func TestDamagedParquetIsBadInput(t *testing.T) {
	whole, err := os.ReadFile(syntheticTable)
	if err != nil {
		t.Fatal(err)
	}
	wantBadInput(t, from(writeFile(t, "cut.parquet", whole[:len(whole)/2])), "cut.parquet", "not a whole Parquet file")
	for at := 4; at < len(whole)-40; at += len(whole) / 40 {
		damaged := slices.Clone(whole)
		clear(damaged[at : at+32])
		// Damage to a column that is not read goes unnoticed, and does no harm.
		if _, _, err := tryLoad(from(writeFile(t, "damaged.parquet", damaged))); err != nil && !usererr.Is(err) {
			t.Errorf("damage at byte %d: %v", at, err)
		}
	}
}
