package records

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// legacyText returns UTF-8 as it is, and decodes Windows-1252, in which Excel
// saves "CSV" in the West. Any bytes are valid in that, so the text must also
// look like it: another code page would change a prompt in silence.
func legacyText(name string, data []byte, note func(string)) (string, error) {
	valid := validPrefix(data)
	if valid == len(data) {
		return string(data), nil
	}
	pos := Pos{name, 1 + bytes.Count(data[:valid], []byte{'\n'})}
	decoded, err := charmap.Windows1252.NewDecoder().Bytes(data)
	if err != nil || utf8.RuneCount(data) < len(data) || !looksWestern(string(decoded)) {
		return "", pos.Errorf("byte 0x%02x is not valid UTF-8, and the text does not look like Windows-1252; save the file as UTF-8", data[valid])
	}
	if note != nil {
		r, _ := utf8.DecodeRune(decoded[valid:])
		note(name + " is not UTF-8. It was read as Windows-1252, in which its first special character is " + string(r) + ".")
	}
	return string(decoded), nil
}

// looksWestern looks for what other code pages turn into: rare signs, runs of
// accented letters, and accented capitals or signs in the midst of a word.
func looksWestern(text string) bool {
	run, before, earlier := 0, ' ', ' '
	for _, r := range text {
		if run++; !unicode.IsLetter(r) || r < utf8.RuneSelf {
			run = 0
		}
		switch {
		case run > 3, r == utf8.RuneError, strings.ContainsRune("‚ƒˆ˜¤¦¨¬¯¸", r),
			run > 0 && unicode.IsUpper(r) && unicode.IsLower(before),
			unicode.IsLower(earlier) && unicode.IsLower(r) && strings.ContainsRune("„†‡‰‹›¡¢£¥§±³¹¿", before):
			return false
		}
		earlier, before = before, r
	}
	return true
}
