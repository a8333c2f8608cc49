package wire

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rein/llm"
)

// statusOfCode gives an error inside a stream the status that it would have had outside.
var statusOfCode = map[string]int{
	"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403,
	"not_found_error": 404, "request_too_large": 413, "rate_limit_error": 429,
	"invalid_prompt": 400, "data_residency_mismatch": 400, "insufficient_quota": 402, "rate_limit_exceeded": 429,
}

// words is all that a server says of a failure, codes and message, in lower case.
// Few failures have a status or a code that all servers share.
type words string

func (w words) say(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(string(w), p) })
}

// sort decides what kind of failure a server means.
func (e Endpoint) sort(status int, w words, req llm.Request) (kind llm.ErrorKind, fix string) {
	switch {
	case w.throttled(status):
		return llm.RateLimited, "The account is being rate limited. Wait, then resume."
	case w.outOfCredit(status):
		return llm.OutOfCredit, "The account is out of credit, or at its spend cap or its plan's limit. Raise that with the provider, or use another key."
	case status == 401, status == 400 && w.say("api key not valid", "valid api key", "api key expired"):
		return llm.BadKey, fmt.Sprintf("%s did not accept the key. Check %s, and that it is a key for that server.", e.host(), e.KeyName)
	case w.overflow(status):
		return llm.TooLong, llm.Overflow + ". Start a new session, or resume with a larger --model."
	case w.badImage() && blamesMedia(req.Messages, true):
		return llm.BadMedia, ""
	case w.filtered():
		return llm.BadRequest, "The provider's content filter has stopped the request or its reply. Rewind or rephrase, or choose another --model."
	case status == 403:
		return llm.BadKey, fmt.Sprintf("%s does not let this key or this network use %s. Check %s, or choose another --model.", e.host(), e.Model, e.KeyName)
	case status == 407:
		return llm.BadRequest, proxyFix
	case w.say("thinking", "thought") && w.say("signature", "cannot be modified", "different conversation"), w.say("encrypted_content", "encrypted content"):
		return llm.BadThinking, ""
	case req.Effort != "" && w.badEffort(status):
		return llm.BadEffort, ""
	case w.unknownModel(status):
		return llm.UnknownModel, fmt.Sprintf("%s has no model named %s that this key can use. Choose another with --model; rein models lists them.", e.host(), e.Model)
	case status == 404, status == 405, status < 400, w.say("404 not_found"): // the last is GLM's, with status 200
		return llm.BadRequest, strings.TrimSpace(fmt.Sprintf("%s does not serve this API at that address. Check %s. %s", e.host(), e.URLName, e.AddressHint))
	case status == 408, status == 409, status >= 500:
		return llm.Overloaded, "The server is in trouble. Resume later, or name a --fallback-model."
	case w.say("does not support tools"):
		return llm.BadRequest, "rein needs a model that can call tools. Choose another with --model."
	case blamesMedia(req.Messages, status == 413 || w.say("image", "pdf", "document", "media", "content.type", "图片")):
		return llm.BadMedia, ""
	case status == 413:
		return llm.TooLong, llm.Overflow + ", or the largest request that the server takes. Start a new session."
	default:
		return llm.BadRequest, ""
	}
}

// throttled reports whether a short wait will help. Qwen calls its limit on
// tokens a minute insufficient_quota, and only its link tells that from no credit.
// OpenAI answers 429 also to a request that is over the limit by itself.
func (w words) throttled(status int) bool {
	return w.say("error-code#token-limit") || status == 429 && !w.outOfCredit(status) && !w.say(overRate)
}

const overRate = "tokens must be reduced"

// outOfCredit covers plans that are used up for hours, too. Most vendors say
// that with a 429, Kimi with a 403, and MiniMax with a 500.
func (w words) outOfCredit(status int) bool {
	return status == 402 || w.say("insufficient balance") || status < 500 && w.say(
		"spend_limit_reached", "credit balance", "usage limit", "insufficient_quota", "exceeded_current_quota",
		"arrearage", "freetieronly", "limit exhausted", "package has expired", "余额不足", "欠费", "使用上限", "套餐已到期")
}

// overflow goes by no status, since local servers and gateways say it with a
// 500 or inside the stream.
func (w words) overflow(status int) bool {
	return w.say("context_length", "context length", "context window", "context limit", "context_size", "context size", "prompt is too long",
		"exceeds max length", "range of input length", "maximum model length", "maximum prompt length", "prompt 超长", overRate) ||
		(status == 400 || status == 413 || status == 422) && w.say("too long", "token limit", "maximum number of tokens", "reduce the length") && !w.say("string too long")
}

// badImage reports whether the words blame an image beyond doubt, whatever the status.
func (w words) badImage() bool {
	return w.say("image input", "multimodal", "invalid_image", "invalid_base64_image", "image_too_", "image_parse_", "image_file", "image_media_type") ||
		w.filtered() && w.say("image")
}

// filtered reports whether a content filter has struck, as it would again.
func (w words) filtered() bool {
	return w.say("data_inspection_failed", "new_sensitive", "sensitive content", "敏感内容", "content exists risk", "content_filter", "bio_policy", "policy_violation")
}

// badEffort takes a 500 too, which is how a local server's chat template objects.
func (w words) badEffort(status int) bool {
	return w.say("reasoning effort", "reasoning_effort") || status < 500 && w.say("effort", "reasoning value", "support thinking", "think value")
}

func (w words) unknownModel(status int) bool {
	return w.say("model_not_found", "模型不存在") ||
		status < 500 && w.say("model") && w.say("not_found", "not found", "not exist", "unknown model", "invalid model", "not a valid model")
}

// limit finds the window's size in the words of an overflow error, or returns 0.
func (w words) limit() int {
	const before = `>|maximum (?:context|prompt) length is|context length of only|maximum model length of|context size \(?|token limit:?|tokens allowed \(?|should be \[1,`
	found := regexp.MustCompile(`(?:` + before + `) ?(\d+)`).FindStringSubmatch(string(w))
	if found == nil {
		return 0
	}
	limit, _ := strconv.Atoi(found[1]) // too many digits mean no limit
	return limit
}

// blamesMedia reports whether a refused request holds an image or a PDF that
// may be the cause: one that is new since the last reply or, if the server's
// words point that way, any.
func blamesMedia(messages []*llm.Message, named bool) bool {
	for _, m := range slices.Backward(messages) {
		if m.Role == llm.Assistant && !named {
			return false
		}
		if hasMedia(m.Content) {
			return true
		}
	}
	return false
}

func hasMedia(blocks []llm.Block) bool {
	return slices.ContainsFunc(blocks, func(b llm.Block) bool { return b.Type == llm.MediaBlock || hasMedia(b.Content) })
}
