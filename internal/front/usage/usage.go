// Package usage adds up what sessions have cost, from their logs.
package usage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"rein/internal/parallel"
	"rein/internal/telemetry/ledger"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

// Groups lists what requests can be grouped by.
var Groups = []string{"day", "month", "project", "model", "session"}

// Query says which requests to add up, and how.
type Query struct {
	Stores []session.Store
	By     []string // some of [Groups]
	// Since and Until are the first moment that counts, and the first that does
	// not. Either may be zero.
	Since, Until time.Time
	// Project, if not empty, is the root of the only one that counts.
	Project string
	Home    string // the user's, above which there is no project
}

// Report is the answer to a [Query].
type Report struct {
	by    []string
	rows  []*row
	total row
	// Warnings name what could not be read, and so is not counted.
	Warnings []string
}

type row struct {
	group    group
	sessions int
	last     *account // the newest session that it counts
	ledger.Sum
}

// group has a value for each of [Query.By].
type group [5]string

// account is one session's requests, with those of its children.
type account struct {
	session.Header
	entry    session.Entry
	project  string
	own      []ledger.Request
	children []ledger.Request
	warnings []string
}

// Sum answers the query.
func Sum(q Query) *Report {
	r := &Report{by: q.By}
	var accounts []*account
	for _, store := range q.Stores {
		entries, err := store.List("")
		if err != nil {
			r.Warnings = append(r.Warnings, err.Error())
		}
		for _, entry := range entries {
			accounts = append(accounts, &account{entry: entry})
		}
	}
	parallel.Each(accounts, 4, func(a **account) { (*a).Header, (*a).own = (*a).read((*a).entry, q.Since) })
	slices.SortFunc(accounts, func(a, b *account) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	dropCopies(accounts)
	rows, projects := map[group]*row{}, map[string]string{}
	for _, a := range accounts {
		r.Warnings = append(r.Warnings, a.warnings...)
		if projects[a.Dir] == "" && a.Dir != "" {
			projects[a.Dir] = workspace.FindRoot(a.Dir, q.Home)
		}
		if a.project = projects[a.Dir]; q.Project == "" || q.Project == a.project {
			r.count(a, q, rows)
		}
	}
	slices.SortStableFunc(r.rows, r.compare)
	return r
}

func (r *Report) count(a *account, q Query, rows map[group]*row) {
	for _, request := range slices.Concat(a.own, a.children) {
		if request.Ended.Before(q.Since) || !q.Until.IsZero() && !request.Ended.Before(q.Until) {
			continue
		}
		var g group
		for i, by := range q.By {
			g[i] = a.value(by, request)
		}
		if rows[g] == nil {
			rows[g] = &row{group: g}
			r.rows = append(r.rows, rows[g])
		}
		for _, into := range []*row{rows[g], &r.total} {
			if into.Add(request.Sum); into.last != a {
				into.sessions, into.last = into.sessions+1, a
			}
		}
	}
}

func (a *account) value(by string, request ledger.Request) string {
	switch by {
	case "day":
		return request.Ended.Local().Format(time.DateOnly)
	case "month":
		return request.Ended.Local().Format("2006-01")
	case "project":
		return a.project
	case "model":
		return request.Model
	default:
		return a.ID
	}
}

// compare keeps the rows of a group together, with dates in order. Within the
// last grouping, if that is no date, the dearest come first.
func (r *Report) compare(a, b *row) int {
	for i, by := range r.by {
		if i == len(r.by)-1 && by != "day" && by != "month" {
			return cmp.Or(cmp.Compare(b.Cost.Known, a.Cost.Known), cmp.Compare(b.Prompt(), a.Prompt()))
		}
		if order := cmp.Compare(a.group[i], b.group[i]); order != 0 {
			return order
		}
	}
	return 0
}

// read returns a log's requests, and adds those of its children to the account.
func (a *account) read(entry session.Entry, since time.Time) (session.Header, []ledger.Request) {
	children, err := session.Children(entry.Path).List("")
	if err != nil {
		a.warnings = append(a.warnings, err.Error())
	}
	for _, child := range children {
		_, requests := a.read(child, since)
		a.children = append(a.children, requests...)
	}
	if len(children) == 0 && entry.Updated.Before(since) {
		return session.Header{}, nil
	}
	log, err := session.ReadHistory(entry.Path, session.Mentioning(string(session.Spent), string(ledger.Priced)))
	if err != nil {
		a.warnings = append(a.warnings, err.Error())
		return session.Header{ID: entry.ID}, nil
	}
	if log.Damaged > 0 {
		a.warnings = append(a.warnings, fmt.Sprintf("the damaged lines of %s (%d)", entry.Path, log.Damaged))
	}
	return log.Header, ledger.Requests(log.Records)
}

// dropCopies leaves each request that forks have copied in the oldest session
// that has it. So it counts once, also after the original has been deleted.
func dropCopies(oldestFirst []*account) {
	type identity struct {
		seq           int
		ended, millis int64
		model         string
		tokens        llm.Usage
	}
	forked := map[string]bool{}
	for _, a := range oldestFirst {
		forked[a.ForkedFrom] = true
	}
	seen := map[identity]bool{}
	for _, a := range oldestFirst {
		if a.ForkedFrom == "" && !forked[a.ID] {
			continue
		}
		a.own = slices.DeleteFunc(a.own, func(r ledger.Request) bool {
			id := identity{r.Seq, r.Ended.UnixMilli(), r.Millis, r.Model, r.Usage}
			copied := seen[id] && a.ForkedFrom != "" && !r.Ended.After(a.Time)
			seen[id] = true
			return copied
		})
	}
}
