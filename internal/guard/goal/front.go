package goal

import (
	"cmp"

	"rein/agent"
	"rein/session"
)

// Set returns the records that give the session at logPath a goal, or drop its
// goal for "none". Like one that is inherited, it holds until a run completes.
func Set(logPath, goal string) ([]*session.Record, error) {
	c := checker{Options: Options{Goal: goal}, failures: map[string]int{}}
	for r, err := range session.Read(logPath) {
		if err != nil {
			return nil, err
		}
		c.observe(r)
	}
	wanted := c.wanted()
	return []*session.Record{agent.Note(name, cmp.Or(wanted.String(), "There are no checks on this task now.")), agreed.New(wanted)}, nil
}
