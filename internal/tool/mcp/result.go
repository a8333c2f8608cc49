package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	_ "image/gif"  // a format that models take
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/reduce"
	"rein/llm"
)

const (
	// Text of up to untouched bytes goes to the model as it is, and more as a preview.
	untouched, preview = 29_000, 20_000
	// Images within these bounds go to the model. Others are saved, for Read to scale.
	maxImages, maxImageSide, maxImageBytes = 8, 2000, 3_750_000
	// maxSaved bounds what one session keeps on disk.
	maxSaved = 256 << 20
)

// rendering turns a server's content into what the model sees.
type rendering struct {
	server *server
	dir    string // for what is too large, or not text
	texts  []string
	images []llm.Block
	failed bool // an error can hold text only
}

func (s *server) newRendering(a *agent.Agent) *rendering {
	return &rendering{server: s, dir: filepath.Join(filepath.Dir(a.LogPath()), "mcp")}
}

func (r *rendering) say(text string) {
	if strings.TrimSpace(text) != "" {
		r.texts = append(r.texts, text)
	}
}

func (r *rendering) add(content sdk.Content) {
	switch c := content.(type) {
	case *sdk.TextContent:
		r.say(c.Text)
	case *sdk.ImageContent:
		r.addBytes(c.MIMEType, c.Data)
	case *sdk.AudioContent:
		r.addBytes(c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		r.server.offer(c.URI)
		r.say(fmt.Sprintf("[A link, for %s: %s]", readTool, describeResource(c.URI, c.Name, c.MIMEType, c.Description)))
	case *sdk.EmbeddedResource:
		r.addResource(c.Resource, true)
	default:
		r.say("[Content of a kind that rein cannot show was left out.]")
	}
}

func (r *rendering) addResource(c *sdk.ResourceContents, named bool) {
	if c == nil {
		return
	}
	if named {
		r.say("[" + clip.Line(c.URI, 300) + "]")
	}
	if r.say(c.Text); len(c.Blob) > 0 {
		r.addBytes(c.MIMEType, c.Blob)
	}
}

func (r *rendering) addBytes(mediaType string, data []byte) {
	if strings.HasPrefix(mediaType, "text/") && utf8.Valid(data) {
		r.say(string(data))
		return
	}
	if format := fittingImage(data); format != "" && len(r.images) < maxImages && !r.failed {
		r.images = append(r.images, llm.Media("image/"+format, data))
		return
	}
	_, kind, _ := strings.Cut(mediaType, "/")
	r.say(fmt.Sprintf("[%d bytes of %s %s]", len(data), clip.Line(cmp.Or(mediaType, "data"), 80), r.save(data, cmp.Or(clip.Head(spell(kind), 8), "bin"))))
}

// fittingImage returns the format of an image that any model takes, or "". It is
// decoded, since a damaged one would fail the whole request.
func fittingImage(data []byte) string {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || format == "bmp" || len(data) > maxImageBytes || max(size.Width, size.Height) > maxImageSide || min(size.Width, size.Height) < 1 {
		return ""
	}
	if _, _, err := image.Decode(bytes.NewReader(data)); err != nil {
		return ""
	}
	return format
}

// finish returns the blocks. Text beyond the limit, or beyond room if that is
// not zero, is saved, and folded as a command's output is. Its start is shown
// too, since folding leaves little of prose or of a list of records.
func (r *rendering) finish(room int) []llm.Block {
	text := strings.Join(r.texts, "\n")
	if limit := min(cmp.Or(room, untouched), untouched); len(text) > limit {
		whole, half := indent([]byte(text)), min(preview, limit*3/4)/2
		folded, _, _ := reduce.Fold(bytes.NewReader(whole), reduce.Options{Budget: half, Listing: true}) // reading memory cannot fail
		start := clip.Head(string(whole[:min(len(whole), half+utf8.UTFMax)]), half)
		text = fmt.Sprintf("%s\n[That is the start, into line %d. Here is the whole, folded:]\n%s\n[All %d bytes %s]",
			start, 1+strings.Count(start, "\n"), folded, len(whole), r.save(whole, "txt"))
	}
	if text == "" && len(r.images) > 0 {
		return r.images
	}
	return append([]llm.Block{llm.Text(cmp.Or(agent.Untagged(text), "(no content)"))}, r.images...)
}

// indent gives JSON a line for each value, so that it can be folded, searched
// and read in pages. Other text stays as it is, as does JSON so deep that it would swell.
func indent(text []byte) []byte {
	const maxDepth = 16
	depth, inString := 0, false
	for i := 0; i < len(text) && depth <= maxDepth; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == '{' || c == '['):
			depth++
		case !inString && (c == '}' || c == ']'):
			depth--
		}
	}
	var out bytes.Buffer
	if depth > maxDepth || json.Indent(&out, text, "", "  ") != nil {
		return text
	}
	return out.Bytes()
}

// save returns the end of a sentence that says where data is.
func (r *rendering) save(data []byte, extension string) string {
	err := os.MkdirAll(r.dir, 0o700)
	var file *os.File
	if err == nil {
		r.makeRoom(int64(len(data)))
		file, err = os.CreateTemp(r.dir, fmt.Sprintf("%x-*.%s", time.Now().UnixNano(), extension))
	}
	if err == nil {
		_, err = file.Write(data)
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return fmt.Sprintf("could not be saved: %v", err)
	}
	return "are in " + file.Name()
}

// makeRoom deletes the oldest files, going by their names, so that size more bytes fit.
func (r *rendering) makeRoom(size int64) {
	files, _ := os.ReadDir(r.dir) // what cannot be listed stays
	for _, file := range slices.Backward(files) {
		if info, err := file.Info(); err == nil {
			if size += info.Size(); size > maxSaved {
				_ = os.Remove(filepath.Join(r.dir, file.Name())) // or else the next time
			}
		}
	}
}
