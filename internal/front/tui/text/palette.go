package text

import (
	"fmt"
	"image/color"
	"strings"
)

// Palette turns styles into escape sequences. Text takes the colours of the
// user's own theme. There are no backgrounds until the terminal's is known.
type Palette struct {
	// codes has the parameters of each style, by its bit.
	codes              [15]string
	colour, trueColour bool
}

// NewPalette returns the palette that the environment asks for.
func NewPalette(getenv func(string) string) *Palette {
	p := &Palette{codes: [15]string{"1", "2", "3", "4", "9", "7"}, colour: getenv("NO_COLOR") == ""}
	p.trueColour = getenv("COLORTERM") == "truecolor" || getenv("COLORTERM") == "24bit"
	if p.colour {
		copy(p.codes[6:], []string{"36", "32", "31", "33", "35", "34"})
	}
	return p
}

// Suit adapts the palette to the terminal's background.
func (p *Palette) Suit(background color.Color) {
	if !p.colour || background == nil {
		return
	}
	r, g, b, _ := background.RGBA()
	light := 299*r+587*g+114*b > 500*0xffff
	tint := func(share, toR, toG, toB uint32) string {
		mix := func(from, to uint32) uint32 { return (from>>8*(100-share) + to*share) / 100 }
		return fmt.Sprintf("48;2;%d;%d;%d", mix(r, toR), mix(g, toG), mix(b, toB))
	}
	if light { // where most themes' cyan, green and yellow are too pale to read
		copy(p.codes[6:], []string{"38;5;30", "38;5;28", "31", "38;5;130"})
	}
	switch backgrounds := p.codes[12:]; {
	case p.trueColour:
		copy(backgrounds, []string{tint(12, 128, 128, 128), tint(16, 40, 190, 80), tint(16, 250, 70, 70)})
	case light:
		copy(backgrounds, []string{"48;5;255", "48;5;194", "48;5;224"})
	default:
		copy(backgrounds, []string{"48;5;235", "48;5;22", "48;5;52"})
	}
}

// Encode returns what draws l from the start of a row, over whatever was there.
func (p *Palette) Encode(l Line) string {
	var b strings.Builder
	b.Grow(256)
	now := Plain
	use := func(style Style) {
		if style == now {
			return
		}
		b.WriteString("\x1b[0")
		for bit, code := range p.codes {
			if style&(1<<bit) != 0 && code != "" {
				b.WriteByte(';')
				b.WriteString(code)
			}
		}
		b.WriteByte('m')
		now = style
	}
	use(l.Fill)
	b.WriteString("\x1b[K") // first, since at the end of a full row it would take the last character
	for _, spans := range [][]Span{l.Margin, l.Spans} {
		for _, s := range spans {
			use(s.style | l.Fill)
			b.WriteString(strings.ReplaceAll(strings.ReplaceAll(s.text, "\t", tab), "\n", ""))
		}
	}
	use(Plain)
	return b.String()
}
