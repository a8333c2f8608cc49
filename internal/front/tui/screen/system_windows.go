package screen

import (
	"os"

	"golang.org/x/sys/windows"
)

// NotifyResize does nothing: a new size comes among the terminal's events.
func NotifyResize(chan<- os.Signal) {}

// Suspend does nothing: Windows has no job control.
func Suspend() {}

func enableEscapes() (restore func()) {
	out := windows.Handle(os.Stdout.Fd())
	var mode uint32
	if windows.GetConsoleMode(out, &mode) != nil || windows.SetConsoleMode(out, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) != nil {
		return func() {}
	}
	return func() { _ = windows.SetConsoleMode(out, mode) } // it held a moment ago
}
