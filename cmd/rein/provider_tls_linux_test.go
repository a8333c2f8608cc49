package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"testing"
	"time"

	"rein/llm/llmtest"
)

// providerIssue makes a certificate for 127.0.0.1 that can sign others too. With no issuer, it signs itself.
func providerIssue(t *trial, name string, issuer *tls.Certificate, change func(*x509.Certificate)) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	t.must(err)
	cert := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	if change != nil {
		change(cert)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: cert, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, cert, issuer.Leaf, key.Public(), issuer.PrivateKey)
	t.must(err)
	cert, err = x509.ParseCertificate(der)
	t.must(err)
	return &tls.Certificate{Certificate: append([][]byte{der}, issuer.Certificate...), PrivateKey: key, Leaf: cert}
}

func TestProviderCertificatesAreVerifiedAsGoDoes(tt *testing.T) {
	t := newTrial(tt)
	root, inFolder := providerIssue(t, "Root", nil, nil), providerIssue(t, "In the folder", nil, nil)
	for path, cert := range map[string]*tls.Certificate{"~/roots.pem": root, "~/roots/more.pem": inFolder} {
		t.put(path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Leaf.Raw})))
	}
	t.setenv("SSL_CERT_FILE="+t.path("~/roots.pem"), "SSL_CERT_DIR="+t.path("~/roots"))
	leaf := func(issuer *tls.Certificate, change func(*x509.Certificate)) *tls.Certificate {
		return providerIssue(t, "Server", issuer, change)
	}
	for _, c := range []struct {
		cert    *tls.Certificate
		refusal string
	}{
		{leaf(providerIssue(t, "Middle", root, nil), nil), ""},
		{leaf(inFolder, nil), ""},
		{leaf(nil, nil), "unknown authority"},
		{leaf(providerIssue(t, "Root", nil, nil), nil), "unknown authority"},
		{leaf(providerIssue(t, "No authority", root, func(c *x509.Certificate) { c.IsCA = false }), nil), "cannot sign"},
		{leaf(root, func(c *x509.Certificate) { c.IPAddresses = []net.IP{net.IPv6loopback} }), "not 127.0.0.1"},
		{leaf(root, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }), "expired"},
		{leaf(root, func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }), "key usage"},
	} {
		server := httptest.NewUnstartedServer(t.model)
		server.TLS, server.EnableHTTP2, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{*c.cert}}, true, log.New(io.Discard, "", 0)
		server.StartTLS()
		t.setenv("ANTHROPIC_BASE_URL=" + server.URL)
		if e := t.run(llmtest.Steps()); c.refusal == "" {
			e.exits(0)
		} else {
			t.has(e.exits(1).stderr, c.refusal, "SSL_CERT_FILE")
			equal(t, len(e.requests), 0)
		}
		server.Close()
	}
}
