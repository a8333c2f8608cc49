package wire

import (
	"bytes"
	"cmp"
	"crypto/fips140"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// On Linux, Go parses every root that the system has, most of them twice,
// before it verifies a certificate. That takes longer than the rest of start-up.
// So a chain is first verified against just those roots in the system's bundle
// that could have signed it. They are some of Go's own, so what passes would
// pass there. What does not pass is verified again in Go's usual way.

// bundlePaths are where Go looks, in its order. It reads the first that it can.
var bundlePaths = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/tls/cacert.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// bundle is root certificates, each still in DER.
type bundle [][]byte

var systemBundle = sync.OnceValue(func() bundle {
	paths := bundlePaths
	if named := os.Getenv("SSL_CERT_FILE"); named != "" {
		paths = []string{named}
	}
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			return readBundle(text)
		}
	}
	return nil
})

func readBundle(text []byte) (b bundle) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" && len(block.Headers) == 0 {
			b = append(b, block.Bytes)
		}
	}
	return b
}

// usesBundle reports whether the short way applies. It does not where Go has
// other roots or more rules, nor where a proxy's certificate is verified too.
func (e Endpoint) usesBundle() bool {
	return runtime.GOOS == "linux" && !fips140.Enabled() && !strings.Contains(os.Getenv("GODEBUG"), "x509") &&
		(e.proxy == nil || e.proxy.Scheme != "https")
}

func (e Endpoint) loadRoots() {
	if !e.usesBundle() || len(systemBundle()) == 0 {
		_, _ = x509.SystemCertPool() // the handshake reports any fault
	}
}

// tlsConfig returns the configuration for this endpoint's host alone, or nil for Go's own.
func (e Endpoint) tlsConfig() *tls.Config {
	if !e.usesBundle() {
		return nil
	}
	return &tls.Config{
		InsecureSkipVerify: true, // VerifyConnection does it
		VerifyConnection: func(state tls.ConnectionState) error {
			// ServerName is the host in ASCII, or empty where that is an IP address.
			return systemBundle().verify(state.PeerCertificates, cmp.Or(state.ServerName, e.url.Hostname()))
		},
	}
}

// verify checks a server's chain as package tls does.
func (b bundle) verify(chain []*x509.Certificate, host string) error {
	options := x509.VerifyOptions{DNSName: host, Intermediates: x509.NewCertPool(), Roots: b.issuersOf(chain)}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	if _, err := chain[0].Verify(options); err == nil {
		return nil
	}
	options.Roots = nil // all of the system's
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// issuersOf returns the roots that hold the name of one of the chain's issuers.
func (b bundle) issuersOf(chain []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, der := range b {
		if !slices.ContainsFunc(chain, func(cert *x509.Certificate) bool { return bytes.Contains(der, cert.RawIssuer) }) {
			continue
		}
		if root, err := x509.ParseCertificate(der); err == nil {
			pool.AddCert(root)
		}
	}
	return pool
}
