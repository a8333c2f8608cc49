package tui

import (
	"fmt"

	uv "github.com/charmbracelet/ultraviolet"

	"rein/internal/front/tui/screen"
)

func (u *ui) mouse(event uv.MouseEvent) {
	m := event.Mouse()
	switch event.(type) {
	case uv.MouseWheelEvent:
		by := map[uv.MouseButton]int{uv.MouseWheelUp: -3, uv.MouseWheelDown: 3}[m.Button]
		if len(u.panels) == 0 || m.Y < u.shown().Height() || !u.panels[0].scroll(by) {
			u.shown().Scroll(by)
		}
	case uv.MouseClickEvent:
		if u.selecting = m.Button == uv.MouseLeft && m.Y < u.shown().Height(); u.selecting {
			u.shown().Press(m.X, m.Y)
		}
	case uv.MouseMotionEvent:
		if u.selecting {
			u.shown().Drag(m.X, m.Y)
		}
	case uv.MouseReleaseEvent:
		if u.selecting {
			u.selecting = false
			u.copy(u.shown().Release())
		}
	}
}

func (u *ui) copy(s string) {
	if s != "" {
		screen.Copy(s)
		u.hint = fmt.Sprintf("copied %d characters", len([]rune(s)))
	}
}
