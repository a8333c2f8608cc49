package serve

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rein/internal/config"
	"rein/internal/textfile"
)

// door decides who gets in.
//
// The token travels in a header alone. A cookie would also go to every other
// port of the host, where a session's commands can put servers of their own.
type door struct {
	listener net.Listener
	at       *net.TCPAddr
	exposed  bool // other machines may reach it
	tls      *tls.Certificate
	names    []string
	token    [sha256.Size]byte // its digest, so that a comparison does not depend on the length
}

func openDoor(ctx context.Context, cfg *config.Config, o Options) (*door, error) {
	at, err := net.ResolveTCPAddr("tcp", o.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen needs a host and a port, as in 127.0.0.1:7346: %w", err)
	}
	d := &door{exposed: !at.IP.IsLoopback()}
	if d.names, err = ownNames(o); err != nil {
		return nil, err
	}
	if o.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key must name a certificate and its key, in PEM: %w", err)
		}
		d.tls = &pair
	}
	if d.exposed && d.tls == nil && !o.Insecure {
		return nil, fmt.Errorf("other machines can reach %s, and the token would cross the network in the clear. "+
			"Give --tls-cert and --tls-key or, if the network itself is encrypted, --insecure-http", o.Listen)
	}
	token, err := Token(cfg)
	if err != nil {
		return nil, err
	}
	if d.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", at.String()); err != nil {
		return nil, fmt.Errorf("%w. Choose another address with --listen", err)
	}
	d.at, d.token = d.listener.Addr().(*net.TCPAddr), sha256.Sum256([]byte(token))
	if d.tls != nil {
		d.listener = tls.NewListener(d.listener, &tls.Config{Certificates: []tls.Certificate{*d.tls}})
	}
	return d, nil
}

// ownNames returns the names and the addresses that the options give the server.
func ownNames(o Options) ([]string, error) {
	names := []string{"localhost"}
	if name := hostName(o.Listen); name != "" && net.ParseIP(name) == nil {
		names = append(names, name)
	}
	for _, host := range o.Hosts {
		name := hostName(host)
		if name == "" || net.ParseIP(name) == nil && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
			return nil, fmt.Errorf("--allow-host is %q: give one name or address, as in agents.example.com, with no scheme and no *", host)
		}
		names = append(names, name)
	}
	return names, nil
}

func (d *door) url() string {
	if d.tls != nil {
		return "https://" + d.at.String()
	}
	return "http://" + d.at.String()
}

// hostName returns the name or the address in host, which may have a port.
func hostName(host string) string {
	if ip := net.ParseIP(host); ip != nil { // of IPv6, whose end would pass for a port
		return ip.String()
	}
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: strings.TrimSpace(host)}).Hostname()), ".")
}

// knows reports whether host may stand for this server. Whoever owns another
// name can point it here, and so put a page of theirs on the server's origin.
// The port does not count, since a tunnel changes it.
func (d *door) knows(host string) bool {
	name := hostName(host)
	if ip, err := netip.ParseAddr(name); err == nil {
		return d.exposed || ip.Unmap().IsLoopback() || slices.Contains(d.names, name)
	}
	return slices.Contains(d.names, name) || d.tls != nil && d.tls.Leaf.VerifyHostname(name) == nil
}

// check refuses a request that is meant for another host, or comes from another site's page.
func (d *door) check(r *http.Request) error {
	if !d.knows(r.Host) {
		return refuse(http.StatusForbidden, "unknown_host", "This server does not go by the name %.100q. If it should, start it with --allow-host.", hostName(r.Host))
	}
	// The scheme does not count, since a proxy may add TLS.
	if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+r.Host) && !strings.EqualFold(origin, "https://"+r.Host) {
		return refuse(http.StatusForbidden, "foreign_origin", "Only the server's own page may call it from a browser. A proxy must pass the Host header on as it is.")
	}
	return nil
}

func (d *door) authorize(r *http.Request) error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	if subtle.ConstantTimeCompare(given[:], d.token[:]) != 1 || !strings.EqualFold(scheme, "Bearer") {
		return refuse(http.StatusUnauthorized, "unauthorized", "The token is missing or wrong. rein serve token prints it; send it as Authorization: Bearer TOKEN.")
	}
	return nil
}

// rulesAgainst returns deny rules that keep sessions from the server, whatever
// else is allowed or approved.
func (d *door) rulesAgainst() (rules []string) {
	hosts := slices.Clone(d.names)
	if d.exposed {
		own, _ := net.InterfaceAddrs() // an address that is missed still wants the token
		for _, address := range own {
			if network, ok := address.(*net.IPNet); ok {
				hosts = append(hosts, network.IP.String())
			}
		}
	}
	for _, host := range hosts {
		at := net.JoinHostPort(host, strconv.Itoa(d.at.Port))
		rules = append(rules, "Net("+at+")", "WebFetch(domain:"+at+")")
	}
	return rules
}

// shortestToken is the length of one from [rand.Text].
const shortestToken = 26

func tokenFile(cfg *config.Config) string { return filepath.Join(folder(cfg), "token") }

// Token returns that of the project's server, and makes one if there is none.
func Token(cfg *config.Config) (string, error) {
	path := tokenFile(cfg)
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		// By way of a link, so that of two who make one at once, both get the first's.
		draft := path + "-" + rand.Text()
		defer os.Remove(draft)
		if err = config.WritePrivate(draft, []byte("rein_"+rand.Text()+"\n")); err == nil {
			err = os.Link(draft, path)
		}
		if err == nil || errors.Is(err, fs.ErrExist) {
			text, err = textfile.Read(path)
		}
	}
	if text = strings.TrimSpace(text); err == nil && len(text) < shortestToken {
		return "", fmt.Errorf("the token in %s is too short to be safe: rein serve token --new makes another", path)
	}
	return text, err
}

// NewToken replaces the token. It fails while a server is running, which would
// go on accepting the old one.
func NewToken(cfg *config.Config) (string, error) {
	lock, err := claim(cfg)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := os.Remove(tokenFile(cfg)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return Token(cfg)
}
