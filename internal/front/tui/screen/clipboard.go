package screen

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"rein/internal/clip"
)

// clipboard is a way to reach the desktop's clipboard.
type clipboard struct {
	present          bool
	copy, pasteImage []string
}

func clipboards() []clipboard {
	return []clipboard{
		{os.Getenv("TMUX") != "", []string{"tmux", "load-buffer", "-w", "-"}, nil},
		{runtime.GOOS == "darwin" && os.Getenv("SSH_TTY") == "", []string{"pbcopy"}, []string{"pngpaste", "-"}},
		{os.Getenv("WAYLAND_DISPLAY") != "", []string{"wl-copy"}, []string{"wl-paste", "--type", "image/png"}},
		{os.Getenv("DISPLAY") != "", []string{"xclip", "-selection", "clipboard"}, []string{"xclip", "-selection", "clipboard", "-target", "image/png", "-out"}},
	}
}

const clipboardTimeout = 2 * time.Second

// Copy puts s on the clipboard: through the terminal, which also works over
// ssh, and through the desktop's program, for terminals that refuse. It is
// made inert, since it may be pasted into a terminal.
func Copy(s string) {
	s = clip.Inert(s)
	_, _ = os.Stdout.WriteString(ansi.SetSystemClipboard(s)) // no way says whether it worked
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), clipboardTimeout)
		defer cancel()
		for _, c := range clipboards() {
			if c.present {
				cmd := exec.CommandContext(ctx, c.copy[0], c.copy[1:]...)
				cmd.Stdin = strings.NewReader(s)
				_ = cmd.Run()
			}
		}
	}()
}

// PasteImage returns the PNG that is on the clipboard.
func PasteImage(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, clipboardTimeout)
	defer cancel()
	for _, c := range clipboards() {
		if c.present && c.pasteImage != nil {
			if image, _ := exec.CommandContext(ctx, c.pasteImage[0], c.pasteImage[1:]...).Output(); bytes.HasPrefix(image, []byte("\x89PNG")) {
				return image, nil
			}
		}
	}
	return nil, errors.New("no image came from the clipboard, which takes wl-paste, xclip or pngpaste. An image's path works too")
}
