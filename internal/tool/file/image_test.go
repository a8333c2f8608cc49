package file

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"strings"
	"testing"
)

func FuzzImage(f *testing.F) {
	var wide bytes.Buffer
	if err := png.Encode(&wide, image.NewGray(image.Rect(0, 0, maxSide+1, 1))); err != nil {
		f.Fatal(err)
	}
	f.Add(wide.Bytes())
	f.Add([]byte("RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"))
	f.Add([]byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if size, _, _ := image.DecodeConfig(bytes.NewReader(data)); size.Width*size.Height > 1<<20 {
			t.Skip("too slow to fuzz")
		}
		blocks, err := fitImage(data)
		if err != nil {
			return
		}
		sent, format, err := image.DecodeConfig(bytes.NewReader(blocks[0].Data))
		if err != nil || max(sent.Width, sent.Height) > maxSide || format == "bmp" || blocks[0].MediaType != "image/"+format {
			t.Errorf("%s: %+v, %v", blocks[0].MediaType, sent, err)
		}
	})
}

func TestAnImageOfSixteenBitsHasHalfThePixels(t *testing.T) {
	var small bytes.Buffer
	if err := png.Encode(&small, image.NewNRGBA64(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	data := small.Bytes() // whose header is made to claim 64 million
	binary.BigEndian.PutUint64(data[16:], 8000<<32|8000)
	binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
	if _, err := fitImage(data); err == nil || !strings.Contains(err.Error(), "the limit is 50 million") {
		t.Error(err)
	}
}
