package llmtest

import (
	"crypto/sha256"

	"rein/llm"
)

const (
	bytesPerToken = 4
	// lookBack is how many blocks before a cache mark are searched for a hit.
	lookBack = 20
)

// promptBlock is one block of a prompt, in the order tools, system, messages.
type promptBlock struct {
	prefix [sha256.Size]byte // stands for this block and all before it
	tokens int               // of the same
	marked bool
	// implicit says that the server set the mark itself: it then finds any prefix, and storing is free.
	implicit bool
}

// appendBlock adds a block whose canonical form is content.
func appendBlock(blocks []promptBlock, content []byte, marked bool) []promptBlock {
	var last promptBlock
	if len(blocks) > 0 {
		last = blocks[len(blocks)-1]
	}
	tokens := last.tokens + (len(content)+bytesPerToken-1)/bytesPerToken
	return append(blocks, promptBlock{sha256.Sum256(append(last.prefix[:], content...)), tokens, marked, false})
}

func tokensIn(blocks []promptBlock) int {
	if len(blocks) == 0 {
		return 0
	}
	return blocks[len(blocks)-1].tokens
}

// cache holds the prefixes that were marked, for each model.
type cache map[cacheKey]bool

type cacheKey struct {
	model  string
	prefix [sha256.Size]byte
}

// use bills a prompt and stores its marked prefixes.
func (c cache) use(model string, blocks []promptBlock) llm.Usage {
	read, stored := 0, 0
	for i, b := range blocks {
		if !b.marked {
			continue
		}
		from := max(0, i-lookBack)
		if b.implicit {
			from = 0
		}
		for _, earlier := range blocks[from : i+1] {
			if c[cacheKey{model, earlier.prefix}] {
				read = max(read, earlier.tokens)
			}
		}
		if stored = b.tokens; b.implicit {
			stored = read
		}
	}
	for _, b := range blocks {
		if b.marked {
			c[cacheKey{model, b.prefix}] = true
		}
	}
	return llm.Usage{Input: tokensIn(blocks) - stored, CacheRead: read, CacheWrite: stored - read}
}
