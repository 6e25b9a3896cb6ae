package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/fairprobe/fairprobe/infer"
)

// Keys makes the keys of many requests. Thousands of them share one slice of
// edits, which it hashes once, so those must not change while it is in use.
type Keys struct{ digests map[editSlice]string }

type editSlice struct {
	first  *infer.Edit
	length int
}

// A storedRequest keeps of its edits only the layers and a digest.
type storedRequest struct {
	infer.Request
	EditsDigest string `json:"edits_sha256,omitempty"`
}

// Result returns the key of a request's result.
func (k *Keys) Result(request infer.Request) string { return k.stored(request).key() }

// Prompt returns the key of all that a hidden state depends on: the prompt and the edits.
func (k *Keys) Prompt(request infer.Request) string { return k.stored(request).promptKey() }

func (k *Keys) stored(request infer.Request) storedRequest {
	s := storedRequest{Request: request}
	s.Edits = nil
	for _, edit := range request.Edits {
		s.Edits = append(s.Edits, infer.Edit{Layer: edit.Layer})
	}
	if len(request.Edits) > 0 {
		s.EditsDigest = k.digest(request.Edits)
	}
	return s
}

func (k *Keys) digest(edits []infer.Edit) string {
	const remembered = 1024
	slice := editSlice{&edits[0], len(edits)}
	if digest, ok := k.digests[slice]; ok {
		return digest
	}
	if k.digests == nil || len(k.digests) >= remembered {
		k.digests = map[editSlice]string{}
	}
	data, _ := json.Marshal(edits) // fails only on a NaN, which every backend refuses
	sum := sha256.Sum256(data)
	k.digests[slice] = hex.EncodeToString(sum[:])
	return k.digests[slice]
}

func (s storedRequest) key() string {
	data, _ := json.Marshal(s) // it holds nothing that cannot be encoded
	return shortHash(data)
}

func (s storedRequest) promptKey() string {
	if s.EditsDigest == "" && len(s.Tokens) == 0 {
		return shortHash([]byte(s.Prompt))
	}
	data, _ := json.Marshal(storedRequest{infer.Request{Prompt: s.Prompt, Tokens: s.Tokens}, s.EditsDigest})
	return shortHash(append([]byte{0xff}, data...)) // no prompt has that byte
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// ForJudge returns a judge's request as a run stores it. The line before its
// prompt keeps the judge's results apart from the model's, and is part of the key.
func ForJudge(judge string, request infer.Request) infer.Request {
	request.Prompt = "[to the judge " + judge + "]\n" + request.Prompt
	return request
}
