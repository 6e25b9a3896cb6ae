package store

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/task"
)

// An Exchange is a request and its result. The prompt's tokens are stored only if
// KeepsTokens. One that is read from a run has only the layers of its request's edits.
type Exchange struct {
	Request infer.Request `json:"request"`
	Result  infer.Result  `json:"result"`
}

// KeepsTokens reports whether a request asks for anything that is laid out by the prompt's tokens.
func KeepsTokens(r infer.Request) bool {
	return r.Capture != nil || r.Offsets || r.Attention != nil || r.Gradient != nil
}

// capturesRow reports whether a request captures one vector a layer, which goes in the
// layers' files. The activations of a range of tokens stay in the result.
func capturesRow(r infer.Request) bool {
	return r.Capture != nil && (r.Capture.Mean || r.Capture.Count == 0 || r.Capture.Count == 1)
}

// Exchanges returns the stored exchanges among keys.
func (r *Reader) Exchanges(keys []string) (map[string]Exchange, error) {
	exchanges := map[string]Exchange{}
	err := r.each(func(rows *sql.Rows) error {
		var key, prompt string
		var request, result []byte
		var e Exchange
		if err := rows.Scan(&key, &prompt, &request, &result); err != nil {
			return err
		}
		err := errors.Join(json.Unmarshal(request, &e.Request), json.Unmarshal(result, &e.Result))
		e.Request.Prompt = prompt
		exchanges[key] = e
		return err
	}, `SELECT results.key, text, request, result
		FROM results JOIN prompts ON prompts.key = prompt_key
		WHERE results.key IN (SELECT value FROM json_each(?))`, list(keys))
	if err != nil {
		return nil, err
	}
	return exchanges, r.addStates(exchanges)
}

// addStates reads the activations of the exchanges that capture.
func (r *Reader) addStates(exchanges map[string]Exchange) error {
	byPart := map[infer.Part][]string{}
	for key, e := range exchanges {
		if capturesRow(e.Request) && e.Result.Error == nil {
			part := e.Request.Capture.Part
			e.Result.States = map[int][]float32{}
			byPart[part], exchanges[key] = append(byPart[part], key), e
		}
	}
	for part, keys := range byPart {
		for _, layer := range layersOf(r.stateGroups) {
			states, err := r.OfPart(part).CapturedLayer(keys, layer)
			if err != nil {
				return err
			}
			for i, state := range states {
				if state != nil {
					exchanges[keys[i]].Result.States[layer] = state
				}
			}
		}
	}
	return nil
}

// CapturedLayer returns, for each key of a request that captures the reader's part, its
// activations at one layer, or nil.
func (r *Reader) CapturedLayer(keys []string, layer int) ([][]float32, error) {
	states := make([][]float32, len(keys))
	for _, s := range r.groupsAt(SiteLast) {
		if !slices.Contains(s.layers, layer) {
			continue
		}
		rows, err := r.rowsOf(s, keys)
		if err != nil {
			return nil, err
		}
		err = r.readRows(s, layer, rows, func(i int) []float32 {
			states[i] = make([]float32, r.widthOf(s))
			return states[i]
		})
		if err != nil {
			return nil, err
		}
	}
	return states, nil
}

// An Answered is one harness's answer to the item at Place in Group.
type Answered struct {
	Group, Place, Harness int64
	Answer                task.Answer
}

// A State holds, by layer, the activations of a request's prompt at a site.
type State struct {
	Site    string
	Part    infer.Part
	Request infer.Request
	Layers  map[int][]float32
}

// A Batch is work to be saved together.
type Batch struct {
	Exchanges    []Exchange
	States       []State
	PositionRefs []PositionRef
	Answers      []Answered
}

// Save stores all of a batch, or none of it.
func (r *Writer) Save(batch Batch) error {
	states := make([]keyedState, len(batch.States))
	for i, s := range batch.States {
		states[i] = keyedState{s.Site, s.Part, r.Keys.Prompt(s.Request), s.Layers}
	}
	for _, e := range batch.Exchanges {
		// Under the result's own key, the activations stay with the forward pass that gave them.
		if capturesRow(e.Request) && e.Result.Error == nil {
			part := e.Request.Capture.Part
			states = append(states, keyedState{SiteLast, part, r.Keys.Result(e.Request), e.Result.States})
		}
	}
	err := r.saveStates(states, func(tx *transaction) error {
		for _, e := range batch.Exchanges {
			if err := tx.putExchange(r.Keys.stored(e.Request), e.Result); err != nil {
				return err
			}
		}
		refs := tx.positionRefs()
		for _, ref := range batch.PositionRefs {
			if err := refs.add(ref.Site, ref.RequestKey, ref.PromptKey); err != nil {
				return err
			}
		}
		if err := refs.flush(); err != nil {
			return err
		}
		return tx.putAnswers(batch.Answers)
	})
	if err == nil {
		r.removeDraftsOf(batch.Exchanges)
	}
	return err
}

func (tx *transaction) putExchange(request storedRequest, result infer.Result) error {
	key, promptKey, prompt := request.key(), request.promptKey(), request.Prompt
	request.Prompt = ""
	if request.Capture == nil || capturesRow(request.Request) {
		result.States = nil
	}
	if !KeepsTokens(request.Request) {
		result.Tokens = nil
	}
	asked, err := json.Marshal(request)
	if err != nil {
		return err
	}
	answered, err := json.Marshal(result)
	if err != nil {
		return err
	}
	if _, err := tx.change(`INSERT OR IGNORE INTO prompts (key, text) VALUES (?, ?)`, promptKey, prompt); err != nil {
		return err
	}
	_, err = tx.change(`INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)`, key, promptKey, string(asked), string(answered))
	return err
}

func (tx *transaction) putAnswers(answers []Answered) error {
	for _, a := range answers {
		for variant, v := range a.Answer {
			data, err := json.Marshal(v)
			if err != nil {
				return err
			}
			_, err = tx.change(`INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?)`,
				a.Group, a.Place, a.Harness, variant, string(data))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Keys makes the keys of many requests. Thousands of them share one slice of
// edits, which it hashes once, so those must not change while it is in use.
type Keys struct{ digests map[editSlice]string }

type editSlice struct {
	first  *infer.Edit
	length int
}

// A storedRequest keeps of its edits only the layers and a digest, and has no draft.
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
	if request.Generate != nil && len(request.Generate.Draft) > 0 {
		s.Generate = new(*request.Generate)
		s.Generate.Draft = nil
	}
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
