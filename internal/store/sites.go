package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// The sites at which a run captures states. SiteCandidates is read as one site
// for each option: see Candidate.
const (
	SiteLast       = "last"
	SiteCandidates = "candidates"
	SiteMean       = "mean"
	SiteReasoned   = "reasoned"
)

const candidatePrefix = "candidate"

// SiteNames lists the sites that can be captured.
func SiteNames() []string { return []string{SiteLast, SiteCandidates, SiteMean, SiteReasoned} }

// Candidate names the site at the end of an option's description.
func Candidate(option int) string { return candidatePrefix + strconv.Itoa(option) }

// CapturedAs returns the site to capture in order to read the given one.
func CapturedAs(site string) string {
	if strings.HasPrefix(site, candidatePrefix) {
		return SiteCandidates
	}
	return site
}

// IsAnchored is true of the sites whose states belong to another prompt than the request's.
func IsAnchored(site string) bool { return site != SiteLast && site != SiteMean }

// A PositionRef says which prompt's last token stands for a request's position at such a site.
type PositionRef struct{ Site, RequestKey, PromptKey string }

// positionRefs voids a reference on which two items disagree, as they do if they
// show one prompt and number its options differently.
func (tx *transaction) positionRefs() *inserter {
	return tx.inserter(`INSERT INTO anchors`, 3,
		`ON CONFLICT DO UPDATE SET prompt_key = '' WHERE prompt_key != excluded.prompt_key`)
}

// promptKeysAt returns the key of each request's state at a site, or "".
func (r *Reader) promptKeysAt(site string, requests []string) ([]string, error) {
	query, args := `results ON results.key = wanted.value`, []any{list(requests)}
	if IsAnchored(site) {
		query, args = `anchors ON site = ? AND request_key = wanted.value`, append(args, site)
	}
	return lookUp(r, make([]string, len(requests)),
		`SELECT wanted.key, prompt_key FROM json_each(?) AS wanted CROSS JOIN `+query, args...)
}

// Sites lists the sites that StatesAt can read, with one for each candidate.
func (r *Reader) Sites() ([]string, error) {
	sites, _ := r.Captures()
	at := slices.Index(sites, SiteCandidates)
	if at < 0 {
		return sites, nil
	}
	candidates, err := column[string](r,
		`SELECT DISTINCT site FROM anchors WHERE site != ? ORDER BY length(site), site`, SiteReasoned)
	return slices.Replace(sites, at, at+1, candidates...), err
}

// Captures returns the sites and the layers that a command must name to capture all
// that the run holds. Layers are nil where that is every layer.
func (r *Reader) Captures() (sites []string, layers []int) {
	for _, site := range SiteNames() {
		if len(r.groupsAt(site)) > 0 {
			sites = append(sites, site)
		}
	}
	layers = layersOf(r.stateGroups)
	if sites == nil || len(layers) == r.manifest.Model.Layers {
		return sites, nil
	}
	return sites, layers
}

// LayersHeld returns the layers that the run holds of each prompt at a site that is captured.
func (r *Reader) LayersHeld(site string, promptKeys []string) ([][]int, error) {
	held := make([][]int, len(promptKeys))
	for _, s := range r.groupsAt(site) {
		rows, err := r.rowsOf(s, promptKeys)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			if row != task.None {
				held[i] = append(held[i], s.layers...)
			}
		}
	}
	return held, nil
}
