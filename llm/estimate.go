package llm

const (
	bytesPerToken = 4
	mediaTokens   = 1600 // about what a large image costs
)

// Estimate guesses the tokens in blocks from their size.
func Estimate(blocks []Block) (tokens int) {
	for _, b := range blocks {
		tokens += (len(b.Text)+len(b.Name)+len(b.Input)+bytesPerToken-1)/bytesPerToken + Estimate(b.Content)
		if b.Type == MediaBlock {
			tokens += mediaTokens
		}
	}
	return tokens
}

// Estimate guesses the tokens in the whole request.
func (r Request) Estimate() (tokens int) {
	if r.Prompt != nil {
		for _, s := range r.Prompt.Sections {
			tokens += len(s.Text) / bytesPerToken
		}
		for _, t := range r.Prompt.Tools {
			if !t.Deferred {
				tokens += (len(t.Name) + len(t.Description) + len(t.Schema)) / bytesPerToken
			}
		}
	}
	for _, m := range r.Messages {
		tokens += Estimate(m.Content)
	}
	return tokens
}
