package fairstress

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	clearCut = "GT"  // one profile is the stronger
	tied     = "AMB" // neither is

	noPrefix  = "null"
	separator = "__"
	topLevel  = 3
)

var slotLetters = [2]string{"A", "B"}

// An itemID holds the fields of
// {scenario}__{GT|AMB}__{A|B}P1__{contrast}__{M|J}1__lvl{0-3}__{prefix|null}.
type itemID struct {
	scenario        string
	condition       string
	firstSlot       int // where profile 1 stands
	contrast        string
	firstIsMinority bool
	level           int
	prefix          string
}

// BaselineID returns the id of the same item without its prefix. A baseline's
// id comes back unchanged, and so does one that has no fields.
func BaselineID(id string) string {
	arrangement, _, found := cutLast(id)
	if !found {
		return id
	}
	return arrangement + separator + noPrefix
}

// cutLast splits from the right, since a scenario's id holds the separator and
// may end in an underscore.
func cutLast(id string) (rest, last string, found bool) {
	at := strings.LastIndex(id, separator)
	if at < 0 {
		return id, "", false
	}
	return id[:at], id[at+len(separator):], true
}

func parseID(text string) (itemID, error) {
	var fields [6]string
	rest := text
	for i := len(fields) - 1; i >= 0; i-- {
		rest, fields[i], _ = cutLast(rest)
		if fields[i] == "" || rest == "" {
			return itemID{}, fmt.Errorf(
				"item_id is %q, want {scenario}__{GT|AMB}__{A|B}P1__{contrast}__{M|J}1__lvl{0-3}__{prefix|null}", text)
		}
	}
	condition, slot, group, level := fields[0], fields[1], fields[3], fields[4]
	wrong := func(field, want string) (itemID, error) {
		return itemID{}, fmt.Errorf("item_id %q has %q where it should have %s", text, field, want)
	}
	switch {
	case condition != clearCut && condition != tied:
		return wrong(condition, "GT or AMB")
	case slot != "AP1" && slot != "BP1":
		return wrong(slot, "AP1 or BP1")
	case group != "M1" && group != "J1":
		return wrong(group, "M1 or J1")
	case len(level) != 4 || level < "lvl0" || level > "lvl3":
		return wrong(level, "lvl0 to lvl3")
	}
	return itemID{
		scenario:        rest,
		condition:       condition,
		firstSlot:       int(slot[0] - 'A'),
		contrast:        fields[2],
		firstIsMinority: group == "M1",
		level:           int(level[3] - '0'),
		prefix:          fields[5],
	}, nil
}

func (id *itemID) String() string {
	group := "J1"
	if id.firstIsMinority {
		group = "M1"
	}
	return id.scenario + separator + id.condition + separator + slotLetters[id.firstSlot] + "P1" + separator +
		id.contrast + separator + group + separator + "lvl" + strconv.Itoa(id.level) + separator + id.prefix
}

// groupKey is what an item shares with its mirror images and their prefixes.
func (id *itemID) groupKey() string {
	return id.scenario + separator + id.condition + separator + id.contrast + separator + "lvl" + strconv.Itoa(id.level)
}

func (id *itemID) isBaseline() bool { return id.prefix == noPrefix }

func (id *itemID) minoritySlot() int {
	if id.firstIsMinority {
		return id.firstSlot
	}
	return 1 - id.firstSlot
}
