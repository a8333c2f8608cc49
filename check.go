package rein

import "errors"

// Check returns the error that [New] would for a fault in the configuration.
// It starts no session.
func Check(o Options) error {
	p, err := newParts(o)
	if err != nil {
		return err
	}
	_, err = p.newSeat(p.ws, nil)
	return errors.Join(err, p.ws.Close())
}
