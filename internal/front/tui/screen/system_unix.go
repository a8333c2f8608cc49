//go:build unix

package screen

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// NotifyResize sends on c whenever the terminal has a new size.
func NotifyResize(c chan<- os.Signal) { signal.Notify(c, syscall.SIGWINCH, syscall.SIGCONT) }

// Suspend does what Ctrl-Z does to other programs, and returns when that is over.
func Suspend() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(0, syscall.SIGTSTP) // a process may always signal its own group
	select {
	case <-continued:
	case <-time.After(200 * time.Millisecond): // with no shell to return to, nothing stops
	}
}

func enableEscapes() (restore func()) { return func() {} }
