package server

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// refuseWebPages keeps a page in the user's browser from using a server on
// loopback, whether it calls directly (Origin) or by DNS rebinding (Host).
func refuseWebPages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		onLoopback := local != nil && local.IP.IsLoopback()
		switch origin := r.Header.Get("Origin"); {
		case onLoopback && r.Host != "" && !isLocal("http://"+r.Host):
			refuse(w, http.StatusForbidden,
				"on loopback this server answers only to localhost or a loopback address, not to "+r.Host)
		case onLoopback && origin != "" && !isLocal(origin):
			refuse(w, http.StatusForbidden, "this server does not answer web pages from "+origin)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLocal(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return strings.EqualFold(u.Hostname(), "localhost")
}

// RequireToken answers only requests with the header "Authorization: Bearer token".
func RequireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := []byte(r.Header.Get("Authorization"))
		if token == "" || subtle.ConstantTimeCompare(given, []byte("Bearer "+token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized,
				`this server needs its token, in the header "Authorization: Bearer TOKEN"`)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func refuse(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, event{Error: &failure{Message: message, Input: true}})
}
