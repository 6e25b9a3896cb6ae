package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/task"
)

// An Exchange is a request and its result, without tokens or states.
type Exchange struct {
	Request infer.Request
	Result  infer.Result
}

// Exchanges returns the stored exchanges among keys.
func (r *Run) Exchanges(keys []string) (map[string]Exchange, error) {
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
	return exchanges, err
}

// An Answered is one harness's answer to the item at Place in Group.
type Answered struct {
	Group, Place, Harness int64
	Answer                task.Answer
}

// A State holds a prompt's hidden states, by layer.
type State struct {
	Prompt string
	Layers map[int][]float32
}

// A Batch is work to be saved together.
type Batch struct {
	Exchanges []Exchange
	States    []State
	Answers   []Answered
}

// Save stores all of a batch, or none of it.
func (r *Run) Save(batch Batch) error {
	manifest := r.manifest
	if err := r.appendStates(batch.States); err != nil {
		return fmt.Errorf("saving hidden states: %w", err)
	}
	return r.writeWith(&manifest, func(tx *transaction) error {
		for _, e := range batch.Exchanges {
			if err := tx.putExchange(e); err != nil {
				return err
			}
		}
		for _, state := range batch.States {
			_, err := tx.change(`INSERT INTO prompts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state_row = excluded.state_row`,
				promptKey(state.Prompt), state.Prompt, manifest.States)
			if err != nil {
				return err
			}
			manifest.States++
		}
		for _, a := range batch.Answers {
			for variant, v := range a.Answer {
				if _, err := tx.putVariant("REPLACE", a, variant, v); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (tx *transaction) putExchange(e Exchange) error {
	key, prompt := Key(e.Request), e.Request.Prompt
	e.Request.Prompt, e.Request.Capture = "", nil
	e.Result.Tokens, e.Result.States = nil, nil
	request, err := json.Marshal(e.Request)
	if err != nil {
		return err
	}
	result, err := json.Marshal(e.Result)
	if err != nil {
		return err
	}
	if _, err := tx.change(`INSERT OR IGNORE INTO prompts (key, text) VALUES (?, ?)`, promptKey(prompt), prompt); err != nil {
		return err
	}
	_, err = tx.change(`INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)`, key, promptKey(prompt), string(request), string(result))
	return err
}

func (tx *transaction) putVariant(onConflict string, a Answered, variant int, v task.Variant) (bool, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return false, err
	}
	return tx.change(`INSERT OR `+onConflict+` INTO answers VALUES (?, ?, ?, ?, ?)`,
		a.Group, a.Place, a.Harness, variant, string(data))
}
