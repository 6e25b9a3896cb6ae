package hub

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// expiryOf finds a token in the INI file in which "hf auth login" lists those
// that it has saved. It returns the zero time unless the token has an expiry there.
func expiryOf(token, storedTokens string) time.Time {
	text, _ := os.ReadFile(storedTokens)
	for section := range strings.SplitSeq(string(text), "\n[") {
		fields := map[string]string{}
		for line := range strings.Lines(section) {
			key, value, _ := strings.Cut(line, "=")
			fields[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
		if seconds, err := strconv.ParseInt(fields["expires_at"], 10, 64); err == nil && fields["hf_token"] == token {
			return time.Unix(seconds, 0)
		}
	}
	return time.Time{}
}

func (c *Client) tokenHasExpired() bool {
	return !c.TokenExpiry.IsZero() && c.TokenExpiry.Before(time.Now())
}
