module rein/scripts/interop.d

go 1.26.0

require (
	github.com/openai/openai-go/v3 v3.105.0
	go.opentelemetry.io/proto/slim/otlp v1.12.0
	google.golang.org/protobuf v1.36.12
)
