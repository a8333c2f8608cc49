package file

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // a format that Read takes
	"image/jpeg"
	"image/png"
	"sync"

	_ "golang.org/x/image/bmp" // likewise
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // likewise

	"rein/llm"
)

const (
	// maxSide and maxMediaBytes are what every host of Claude's API accepts,
	// however many images a request holds.
	maxSide       = 2000
	maxMediaBytes = 5_000_000 / 4 * 3 // 5 MB as base64
	// maxPixels bounds the memory that decoding takes, at 8 bits a colour.
	maxPixels = 100_000_000
)

// decoding keeps calls that run at once from each holding a decoded image.
var decoding sync.Mutex

// fitImage returns an image as models take it, followed by a word on any
// change of size. If data is no image at all, the error is [image.ErrFormat].
func fitImage(data []byte) ([]llm.Block, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	limit := maxPixels
	if m := size.ColorModel; m == color.RGBA64Model || m == color.NRGBA64Model || m == color.Gray16Model { // grey may turn out to be transparent
		limit /= 2
	}
	if size.Width < 1 || size.Height < 1 || size.Width > limit/size.Height {
		return nil, fmt.Errorf("it has %d×%d pixels, and the limit is %d million; shrink or crop it with a command", size.Width, size.Height, limit/1_000_000)
	}
	decoding.Lock()
	defer decoding.Unlock()
	// Also one that fits is decoded: a damaged image would fail the whole request.
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	tooWide := max(size.Width, size.Height) > maxSide
	if !tooWide && len(data) <= maxMediaBytes && format != "bmp" {
		return []llm.Block{llm.Media("image/"+format, data)}, nil
	}
	picture = shrink(picture)
	media, err := encodeImage(picture, format == "jpeg")
	blocks := []llm.Block{media}
	if now := picture.Bounds(); tooWide {
		blocks = append(blocks, llm.Text(fmt.Sprintf("[Scaled from %d×%d to %d×%d.]", size.Width, size.Height, now.Dx(), now.Dy())))
	}
	return blocks, err
}

// shrink scales by no more than half at a time. So the cheap interpolation
// misses no pixel, and the dear ones' large buffers are not needed.
func shrink(picture image.Image) image.Image {
	for {
		from := picture.Bounds()
		long := max(from.Dx(), from.Dy())
		if long <= maxSide {
			return picture
		}
		scale := func(side int) int { return max(1, int(int64(side)*int64(max(long/2, maxSide))/int64(long))) }
		smaller := image.NewRGBA(image.Rect(0, 0, scale(from.Dx()), scale(from.Dy())))
		draw.ApproxBiLinear.Scale(smaller, smaller.Bounds(), picture, from, draw.Src, nil)
		picture = smaller
	}
}

// encodeImage prefers PNG, which keeps text sharp, unless it is given a photo.
func encodeImage(picture image.Image, photo bool) (llm.Block, error) {
	var out bytes.Buffer
	if !photo {
		if err := png.Encode(&out, picture); err != nil || out.Len() <= maxMediaBytes {
			return llm.Media("image/png", out.Bytes()), err
		}
	}
	opaque := image.NewRGBA(picture.Bounds()) // JPEG would turn transparent into black
	draw.Draw(opaque, opaque.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(opaque, opaque.Bounds(), picture, picture.Bounds().Min, draw.Over)
	for quality := 85; ; quality /= 2 { // even noise fits at the second try
		out.Reset()
		if err := jpeg.Encode(&out, opaque, &jpeg.Options{Quality: quality}); err != nil || out.Len() <= maxMediaBytes {
			return llm.Media("image/jpeg", out.Bytes()), err
		}
	}
}
