package server

import (
	"encoding/binary"
	"fmt"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const (
	healthPath   = "/health"
	infoPath     = "/info"
	evaluatePath = "/evaluate"
	streamPath   = "/evaluate/stream"
)

// A call is the body that both evaluation routes take.
type call struct {
	Requests []callRequest `json:"requests"`
	// EditSets spares the requests that share their edits from each sending them.
	EditSets [][]infer.Edit `json:"edit_sets,omitempty"`
}

// A callRequest may take its edits from the call's EditSets.
type callRequest struct {
	infer.Request
	EditSet *int `json:"edit_set,omitempty"`
}

// newCall sends each slice of edits once.
func newCall(requests []infer.Request) call {
	type slice struct {
		first  *infer.Edit
		length int
	}
	c, sets := call{Requests: make([]callRequest, len(requests))}, map[slice]*int{}
	for i, request := range requests {
		if len(request.Edits) > 0 {
			edits := slice{&request.Edits[0], len(request.Edits)}
			if sets[edits] == nil {
				sets[edits], c.EditSets = new(len(c.EditSets)), append(c.EditSets, request.Edits)
			}
			c.Requests[i].EditSet, request.Edits = sets[edits], nil
		}
		c.Requests[i].Request = request
	}
	return c
}

// A reply is the answer of the plain evaluation route.
type reply struct {
	Results []infer.Result `json:"results"`
	Usage   infer.Usage    `json:"usage"`
}

// An event is one line of a stream: a result, or as the last line the call's
// usage or its failure. A stream without such a last line was cut short.
type event struct {
	Index  *int           `json:"index,omitempty"`
	Result *infer.Result  `json:"result,omitempty"`
	States map[int][]byte `json:"states,omitempty"` // little-endian float32
	Usage  *infer.Usage   `json:"usage,omitempty"`
	Error  *failure       `json:"error,omitempty"`
}

// A failure is an error that has crossed from one process to another.
type failure struct {
	Message string `json:"message"`
	Input   bool   `json:"bad_input"`
}

func (f *failure) Error() string  { return f.Message }
func (f *failure) BadInput() bool { return f.Input }

func newFailure(err error) *failure { return &failure{Message: err.Error(), Input: usererr.Is(err)} }

// resultEvent moves the activations out of the result and into binary, which is
// half the size of decimal text and far quicker to read.
func resultEvent(index int, result infer.Result) event {
	e := event{Index: &index, Result: &result, States: make(map[int][]byte, len(result.States))}
	for layer, state := range result.States {
		e.States[layer], _ = binary.Append(nil, binary.LittleEndian, state) // floats always encode
	}
	result.States = nil
	return e
}

// result undoes resultEvent.
func (e event) result() (infer.Result, error) {
	result := *e.Result
	if len(e.States) > 0 {
		result.States = make(map[int][]float32, len(e.States))
	}
	for layer, packed := range e.States {
		if len(packed)%4 != 0 {
			return result, fmt.Errorf("the activation of layer %d has %d bytes, which is not a whole number of floats",
				layer, len(packed))
		}
		result.States[layer] = make([]float32, len(packed)/4)
		_, _ = binary.Decode(packed, binary.LittleEndian, result.States[layer]) // the sizes agree
	}
	return result, nil
}
