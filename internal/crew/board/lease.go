package board

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

// takeLease locks the file at path, unless that is done or there is none. A
// resumed session so keeps the tasks that nobody has freed meanwhile.
func (b *Board) takeLease(path string) error {
	if path == "" || b.leases[path] != nil {
		return nil
	}
	lock := flock.New(path)
	if err := lock.Lock(); err != nil { // at worst it waits for another's look
		return err
	}
	b.leases[path] = lock
	return nil
}

// Leave gives up the actor's lease, and so the tasks that it has in progress.
func (b *Board) Leave(as Actor) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	lock := b.leases[as.Lease]
	if lock == nil {
		return nil
	}
	delete(b.leases, as.Lease)
	return lock.Close()
}

// HandBack frees the tasks that the actor holds or is meant to take.
func (b *Board) HandBack(ctx context.Context, as Actor) error {
	return b.transact(ctx, as, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, free+`status IN ('pending', 'in_progress') AND owner = ? AND session = ?`, as.Name, as.Session)
		return err
	})
}

const free = `UPDATE tasks SET status = 'pending', owner = '', lease = '' WHERE `

// freeAbandoned frees the tasks whose leases nobody has locked. A lock tells
// this where a process id cannot: it is not used again, and holds across containers.
func (b *Board) freeAbandoned(ctx context.Context, tx *sql.Tx) error {
	var leases []string
	err := tx.QueryRowContext(ctx, `SELECT json_group_array(DISTINCT lease) FROM tasks WHERE status = 'in_progress' AND lease != ''`).Scan(column{&leases})
	for _, lease := range leases {
		if err == nil && b.leases[lease] == nil && abandoned(lease) {
			_, err = tx.ExecContext(ctx, free+`status = 'in_progress' AND lease = ?`, lease)
		}
	}
	return err
}

func abandoned(lease string) bool {
	lock := flock.New(lease, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	unlocked, err := lock.TryRLock()
	return unlocked || errors.Is(err, fs.ErrNotExist)
}
