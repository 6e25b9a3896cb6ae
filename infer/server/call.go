package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const (
	maxCallBytes    = 256 << 20
	maxCallRequests = 1 << 20
)

var errTooLarge = usererr.Errorf("a call may hold %d MiB and %d requests: send several smaller ones",
	maxCallBytes>>20, maxCallRequests)

// readCall is strict, because a misspelt field that is passed over would give
// numbers for a question that nobody asked.
func readCall(w http.ResponseWriter, r *http.Request) ([]infer.Request, error) {
	if r.ContentLength > maxCallBytes {
		return nil, errTooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, usererr.Errorf("reading the body: %v", err)
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF")) // as in a file saved on Windows
	if !utf8.Valid(body) {
		return nil, usererr.Errorf("the body is not valid UTF-8")
	}
	var outer struct {
		Requests []json.RawMessage `json:"requests"`
		EditSets [][]infer.Edit    `json:"edit_sets"`
	}
	if err := textfile.DecodeJSON(body, &outer); err != nil {
		return nil, usererr.Errorf(`%v; want {"requests": [{"prompt": …}, …]}`, err)
	}
	if outer.Requests == nil {
		return nil, usererr.Errorf(`the body has no "requests" list`)
	}
	if len(outer.Requests) > maxCallRequests {
		return nil, errTooLarge
	}
	requests := make([]infer.Request, len(outer.Requests))
	for i, text := range outer.Requests {
		var request callRequest
		if err := textfile.DecodeJSON(text, &request); err != nil {
			return nil, usererr.Errorf("request %d: %v", i, err)
		}
		if set := request.EditSet; set != nil {
			if *set < 0 || *set >= len(outer.EditSets) || request.Edits != nil {
				return nil, usererr.Errorf(`request %d: "edit_set" stands in place of "edits", and is a place among the %d "edit_sets"`, i, len(outer.EditSets))
			}
			request.Edits = outer.EditSets[*set]
		}
		requests[i] = request.Request
	}
	return requests, nil
}
