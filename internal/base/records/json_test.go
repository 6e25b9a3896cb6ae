package records

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

type row struct {
	ID    Int    `json:"id"`
	Name  Text   `json:"name"`
	Score *Float `json:"score"`
	Done  Bool   `json:"done"`
}

const (
	first  = `{"id": 1, "name": "é \"}{\\ 😀", "score": 0.5, "done": true}`
	second = `{"id": 2, "name": "7", "score": null, "done": false}`
	clean  = first + "\n" + second + "\n"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func cleanInUTF16(order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(clean)
	return encoded
}

func collect[T any](r io.Reader) (values []T, lines []int, err error) {
	for record, err := range JSONFrom[T]("f", r) {
		if err != nil {
			return values, lines, err
		}
		values, lines = append(values, record.Value), append(lines, record.Line)
	}
	return values, lines, nil
}

func TestUntidyFilesGiveTheCleanResult(t *testing.T) {
	want := []row{{1, `é "}{\ 😀`, new(Float(0.5)), true}, {2, "7", nil, false}}
	for name, c := range map[string]struct {
		text  string
		lines []int
	}{
		"clean":           {clean, []int{1, 2}},
		"no last newline": {first + "\n" + second, []int{1, 2}},
		"CRLF and blanks": {"\r\n" + first + "\r\n \t\r\n" + second + "\r\n\r\n", []int{2, 4}},
		"joined marks":    {"\ufeff" + first + "\n\ufeff" + second, []int{1, 2}},
		"array":           {"[" + first + "," + second + "]", []int{1, 1}},
		"indented array":  {"[\n" + strings.ReplaceAll(first, ", ", ",\n") + ",\n" + second + "\n]\n", []int{2, 6}},
		"gzip":            {gzipped(first+"\n") + gzipped(second), []int{1, 2}},
		"UTF-16":          {cleanInUTF16(unicode.LittleEndian, unicode.UseBOM), []int{1, 2}},
		"gzipped UTF-16":  {gzipped(cleanInUTF16(unicode.BigEndian, unicode.UseBOM)), []int{1, 2}},
		"other spellings": {`{"ID": "1e+00", "name": "\u00e9 \"}{\\ 😀", "score": " 5e-1", "done": "TRUE"} {"id": 2.0, "name": 7.0, "done": 0}`, []int{1, 1}},
	} {
		for _, r := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
			if got, lines, err := collect[row](r); err != nil || !reflect.DeepEqual(got, want) || !slices.Equal(lines, c.lines) {
				t.Errorf("%s: got %v on lines %v, error %v", name, got, lines, err)
			}
		}
	}
}

func TestFaultsNameTheLineAndCause(t *testing.T) {
	zipped := gzipped(clean)
	for _, c := range []struct{ text, want string }{
		{clean + `{"id": 1.5}`, "f:3: id is 1.5, want a whole number"},
		{clean + `{"id": "1.000"}`, `f:3: id is "1.000", want a whole number`},
		{clean + `{"score": "1,5"}`, `f:3: score is "1,5", want a number`},
		{clean + `{"score": "NaN"}`, `f:3: score is "NaN", want a number`},
		{clean + `{"done": 2}`, "f:3: done is 2, want true or false"},
		{clean + `{"name": [1]}`, "f:3: name is [1], want text"},
		{clean + `{"id": 1,}`, "f:3: malformed JSON"},
		{`{"id": 1` + "\n" + clean, "f:1: malformed JSON: the object is never closed"},
		{`{"name": "cu` + "\n" + clean, "f:1: malformed JSON: a line ends inside a string"},
		{clean + "null", `f:3: found "null", want a JSON object`},
		{"[" + first + ",\n", "f:2: malformed JSON: the array is never closed"},
		{"[" + first + "]\n" + second, "want nothing after the array"},
		{"[" + clean + "]", `want "," or "]"`},
		{clean + "{\"name\": \"caf\xe9\"}", "f:3: byte 0xe9 is not valid UTF-8"},
		{clean + "\xf0\x9f", "f:3: byte 0xf0 is not valid UTF-8"},
		{zipped[:len(zipped)-4], "cut off"},
		{cleanInUTF16(unicode.LittleEndian, unicode.IgnoreBOM), "--encoding"},
		{cleanInUTF16(unicode.BigEndian, unicode.IgnoreBOM), "--encoding"},
		{zipped[:5], "cut off"},
		{zipped[:len(zipped)-8] + "12345678", "damaged"},
		{"PK\x03\x04", "f: this is a zip archive"},
		{"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
		{`{"name": "` + strings.Repeat("x", MaxRecord), "f:1: the record is longer than the limit"},
	} {
		if _, _, err := collect[row](strings.NewReader(c.text)); !usererr.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want bad input with %q", err, c.want)
		}
	}
}

func TestWrittenRecordsReadBack(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		// The padding moves the records across the ends of the buffers.
		want := []row{{Name: Text(strings.Repeat("x", bufferSize-rapid.IntRange(0, 300).Draw(t, "short")))}}
		for _, name := range rapid.SliceOf(rapid.String()).Draw(t, "names") {
			want = append(want, row{ID: Int(len(want)), Name: Text(name)})
		}
		text, err := json.MarshalIndent(want, "", rapid.SampledFrom([]string{"", "\t"}).Draw(t, "indent"))
		if err != nil {
			t.Fatal(err)
		}
		if got, _, err := collect[row](bytes.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("read %d of %d records, error %v", len(got), len(want), err)
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(clean)
	f.Add("[" + first + "," + second + "]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, _, err := collect[row](strings.NewReader(text)); err != nil && !usererr.Is(err) {
			t.Errorf("%v is not marked as bad input", err)
		}
	})
}

func TestFiles(t *testing.T) {
	root := t.TempDir()
	in := func(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }
	for name, text := range map[string]string{
		"d/b.jsonl": "b", "d/A.JSONL.gz": gzipped("\ufeffa\r\n"), "d/sub/c.jsonl": "c", "d/notes.txt": "n",
		"d/._b.jsonl": "hidden", "d/.git/x.jsonl": "hidden", "other/empty.txt": "",
	} {
		if err := os.MkdirAll(filepath.Dir(in(name)), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(in(name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	_ = os.Symlink(in("d"), in("d/sub/loop")) // Windows may refuse

	got, err := Files([]string{in("d/notes.txt"), in("d"), in("d/b.jsonl")}, ".jsonl")
	want := []string{in("d/notes.txt"), in("d/A.JSONL.gz"), in("d/b.jsonl"), in("d/sub/c.jsonl")}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, name := range []string{"missing", "other", "other/empty.txt"} {
		if _, err := Files([]string{in(name)}, ".jsonl"); !usererr.Is(err) || !strings.HasPrefix(err.Error(), in(name)+": ") {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if text, err := textfile.Read(in("d/A.JSONL.gz")); err != nil || string(text) != "a\r\n" {
		t.Errorf("got %q, %v", text, err)
	}
}

// The peer is encoding/json's own stream, which counts no lines and checks no UTF-8.
func BenchmarkMillionLines(b *testing.B) {
	text := strings.Repeat(`{"id": 17, "name": "`+strings.Repeat("The grandfather. ", 10)+`", "score": -0.25, "done": true}`+"\n", 1e6)
	b.Run("input", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			for _, err := range JSONFrom[row]("f", strings.NewReader(text)) {
				if err != nil {
					b.Fatal(err)
				}
			}
		}
	})
	b.Run("json.Decoder", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
				if err := decoder.Decode(new(row)); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}
