package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/fairprobe/fairprobe/internal/task"
)

// An item block is some items of one group, compressed together since they repeat one
// another. Format 1 holds a JSON array. Decoding that was most of an analysis's
// time, so format 2 holds the byte packedBlock, the number of items, and for each:
//
//	order, correct, unknown, target, side   numbers
//	id, context, question, prompt           texts
//	options                                 a number, then as many texts
//	slices                                  a text that holds the keys and values, as texts
//	every other field                       a text of JSON, empty if there are none
//
// A number is a signed varint, and a text is its length and its bytes.
const packedBlock = 2

// The options are valid, so neither fails.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
)

// A packer appends numbers and texts to a buffer.
type packer struct {
	data []byte
}

func (p *packer) numbers(numbers ...int) {
	for _, n := range numbers {
		p.data = binary.AppendVarint(p.data, int64(n))
	}
}

func (p *packer) texts(texts ...string) {
	for _, text := range texts {
		p.numbers(len(text))
		p.data = append(p.data, text...)
	}
}

type blockWriter struct {
	packer
	pairs packer
	keys  []string // of the last item's slices, sorted
}

func (p *blockWriter) write(items []task.Item) ([]byte, error) {
	p.data = append(p.data[:0], packedBlock)
	p.numbers(len(items))
	var rest task.Item
	for _, item := range items {
		p.numbers(int(item.Order), item.Correct, item.Unknown, item.Target, item.Side)
		p.texts(item.ID, item.Context, item.Question, item.Prompt)
		p.numbers(len(item.Options))
		p.texts(item.Options...)
		p.slices(item.Slices)

		rest = item
		rest.Order, rest.Correct, rest.Unknown, rest.Target, rest.Side = 0, 0, 0, 0, 0
		rest.ID, rest.Context, rest.Question, rest.Prompt, rest.Options, rest.Slices = "", "", "", "", nil, nil
		var others []byte
		if !reflect.ValueOf(&rest).Elem().IsZero() {
			var err error
			if others, err = json.Marshal(&rest); err != nil {
				return nil, err
			}
		}
		p.texts(string(others))
	}
	return compressor.EncodeAll(p.data, nil), nil
}

// slices sorts the keys only when they change.
func (p *blockWriter) slices(values map[string]string) {
	p.pairs.data = p.pairs.data[:0]
	written := 0
	for _, key := range p.keys {
		if value, ok := values[key]; ok {
			p.pairs.texts(key, value)
			written++
		}
	}
	if written < len(values) {
		p.keys = slices.Sorted(maps.Keys(values))
		p.slices(values)
		return
	}
	p.numbers(len(p.pairs.data))
	p.data = append(p.data, p.pairs.data...)
}

// An unpacker reads what a packer wrote. Its texts share the memory of data.
type unpacker struct {
	data    string
	damaged bool
}

func (u *unpacker) number() int {
	n, size := binary.Varint([]byte(u.data[:min(len(u.data), binary.MaxVarintLen64)]))
	if size <= 0 {
		u.damaged = true
		return 0
	}
	u.data = u.data[size:]
	return int(n)
}

// count reads the number of things that follow, each of at least a byte.
func (u *unpacker) count() int {
	n := u.number()
	if n < 0 || n > len(u.data) {
		u.damaged = true
		return 0
	}
	return n
}

func (u *unpacker) text() (text string) {
	n := u.count()
	text, u.data = u.data[:n], u.data[n:]
	return text
}

// A blockReader copies ids and slices. Analyses hold on to those, and would
// otherwise keep every block's prompts in memory.
type blockReader struct {
	buffer []byte
	known  map[string]map[string]string // slices by their packed form; cloning is quicker than building
}

func newBlockReader() *blockReader { return &blockReader{known: map[string]map[string]string{}} }

func (r *blockReader) slices(from *unpacker) map[string]string {
	packed := from.text()
	values, ok := r.known[packed]
	if !ok && packed != "" {
		packed, values = strings.Clone(packed), map[string]string{}
		u := unpacker{data: packed}
		for u.data != "" && !u.damaged {
			key := u.text()
			values[key] = u.text()
		}
		r.known[packed], from.damaged = values, from.damaged || u.damaged
	}
	return maps.Clone(values)
}

func (r *blockReader) read(block []byte) (items []task.Item, err error) {
	if r.buffer, err = decompressor.DecodeAll(block, r.buffer[:0]); err != nil {
		return nil, err
	}
	if len(r.buffer) == 0 || r.buffer[0] != packedBlock {
		err = json.Unmarshal(r.buffer, &items)
		return items, err
	}
	u := unpacker{data: string(r.buffer[1:])}
	items = make([]task.Item, u.count())
	for i := range items {
		if err := r.readItem(&u, &items[i]); err != nil {
			return nil, err
		}
	}
	if u.damaged || u.data != "" {
		return nil, errors.New("a block of the items is damaged")
	}
	return items, nil
}

func (r *blockReader) readItem(u *unpacker, into *task.Item) error {
	item := task.Item{
		Order: int64(u.number()), Correct: u.number(), Unknown: u.number(), Target: u.number(), Side: u.number(),
		ID: strings.Clone(u.text()), Context: u.text(), Question: u.text(), Prompt: u.text(),
	}
	if n := u.count(); n > 0 {
		item.Options = make([]string, n)
	}
	for i := range item.Options {
		item.Options[i] = u.text()
	}
	item.Slices = r.slices(u)
	*into = item
	others := u.text()
	if others == "" {
		return nil
	}
	// The JSON has zeros for the fields above, which are put back.
	err := json.Unmarshal([]byte(others), into)
	into.Order, into.Correct, into.Unknown, into.Target, into.Side = item.Order, item.Correct, item.Unknown, item.Target, item.Side
	into.ID, into.Options = item.ID, item.Options
	return err
}
