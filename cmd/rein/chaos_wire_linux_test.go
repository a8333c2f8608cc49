package main

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"time"

	"rein/llm/llmtest"
)

// The ways in which the API fails.
const (
	faultLimited    = "429"
	faultServer     = "5xx"
	faultOverloaded = "overloaded"
	faultRefused    = "400"
	faultOverflow   = "overflow"
	faultEvent      = "error in the stream"
	faultCut        = "cut stream"
	faultGarbled    = "garbled stream"
	faultStall      = "stall"
	faultReset      = "reset"
)

var chaosFaults = []string{
	faultLimited, faultServer, faultOverloaded, faultRefused, faultOverflow, faultOverflow, faultEvent, faultCut, faultGarbled, faultStall, faultReset,
}

// chaosFaultHeader carries a request's fault past the checks of llmtest, to the script.
const chaosFaultHeader = "Chaos-Fault"

// diceFor returns dice that depend on the seed and on what they are for, but not
// on the order in which agents happen to ask.
func (a *chaosAct) diceFor(what ...any) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprintln(hash, a.n, what)
	return rand.New(rand.NewPCG(uint64(a.seed), hash.Sum64()))
}

// ServeHTTP stands between rein and the scripted model, and spoils some replies.
func (a *chaosAct) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if r.Body = io.NopCloser(bytes.NewReader(body)); err != nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	a.happens(atRequest)
	dice, fault := a.nextFault(chaosAgent(string(body)))
	if a.count("requests"); fault != "" {
		a.count(fmt.Sprintf("API %s: %s", path.Base(r.URL.Path), fault))
		a.Logf("act %d: %s for %s", a.n, fault, chaosAgent(string(body)))
	}
	r.Header.Set(chaosFaultHeader, fault)
	reply := httptest.NewRecorder()
	a.model.ServeHTTP(reply, r)
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	a.deliver(w, r, reply.Body.Bytes(), fault, dice)
}

func (a *chaosAct) nextFault(who string) (dice *rand.Rand, fault string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.requests[who]++
	dice = a.diceFor("wire", who, a.requests[who])
	switch {
	case a.due != "" && who == "lead" && a.steps[who] > 0:
		fault, a.due = a.due, ""
	case a.apiFaults > 0 && chance(dice, 35):
		fault = pick(dice, chaosFaults...)
		a.apiFaults--
	}
	return dice, fault
}

// deliver sends a reply, with the fault if that is one of the connection's.
func (a *chaosAct) deliver(w http.ResponseWriter, r *http.Request, reply []byte, fault string, dice *rand.Rand) {
	at, control := dice.IntN(len(reply)), http.NewResponseController(w)
	send := func(part []byte) { // rein may be dead
		_, _ = w.Write(part)
		_ = control.Flush()
	}
	switch fault {
	case faultGarbled: // some bytes in a line turn into noise, and the rest of it is lost
		send(slices.Concat(reply[:at], []byte("\x00\xff{\""), reply[at+bytes.IndexByte(reply[at:], '\n'):]))
	case faultStall: // for far less than rein's patience, which is minutes
		send(reply[:at])
		a.happens(atStall)
		select {
		case <-r.Context().Done():
		case <-time.After(time.Duration(dice.IntN(200)) * time.Millisecond):
			send(reply[at:])
		}
	case faultCut:
		if send(reply[:at]); chance(dice, 50) {
			panic(http.ErrAbortHandler)
		}
	case faultReset:
		send(reply[:at*dice.IntN(2)])
		if conn, _, err := control.Hijack(); err == nil {
			_ = conn.(*net.TCPConn).SetLinger(0) // or else it is closed in good order
			conn.Close()
		}
	default:
		send(reply)
	}
}

// chaosRefusal returns the error that the server answers with in place of a reply, if the fault is one.
func chaosRefusal(fault string, r *llmtest.Request, dice *rand.Rand) (refusal llmtest.Reply, ok bool) {
	refusal = llmtest.Reply{Text: "Not now.", Header: map[string]string{"Retry-After-Ms": fmt.Sprint(1 + dice.IntN(20))}}
	switch fault {
	case faultLimited:
		refusal.Status = http.StatusTooManyRequests
	case faultServer:
		refusal.Status = pick(dice, 500, 502, 503, 504)
	case faultOverloaded:
		refusal.Status = 529
	case faultRefused:
		refusal.Status = http.StatusBadRequest
	case faultOverflow: // with a limit, it also brings on compactions that are not forced
		limit := pick(dice, "", fmt.Sprintf(": %d tokens > %d maximum", r.Usage.Prompt(), max(r.Usage.Prompt()-1, 12_000)))
		refusal.Status, refusal.Code, refusal.Text = http.StatusBadRequest, "context_length_exceeded", "prompt is too long"+limit
	}
	return refusal, refusal.Status != 0
}
