module rein/scripts/interop.d

go 1.26.0

require github.com/openai/openai-go/v3 v3.105.0
