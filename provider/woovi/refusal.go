package woovi

import (
	"net/http"
	"regexp"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// refusalCodes says what each of Woovi's published codes means in answer to a write.
var refusalCodes = map[string]provider.Outcome{
	"PIX_KEY_INFO_NOT_FOUND":                           provider.Refused,
	"INVALID_PIX_KEY":                                  provider.Refused,
	"ENTRY_ASSOCIATED_WITH_RESTRICTED_ACCOUNT_OR_USER": provider.Refused,
	"SAME_ACCOUNT_TRANSFER":                            provider.Refused,

	"NOT_ENOUGH_BALANCE": provider.NoBalance,

	"PIX_KEY_INFO_ERROR":                 provider.Unavailable,
	"ALIAS_LIMIT_ERROR":                  provider.Unavailable,
	"REACH_TRANSFER_LIMIT":               provider.Unavailable,
	"ACCOUNT_LIMIT_ERROR":                provider.Unavailable,
	"ACCOUNT_TRANSACTION_BLOCKED_BY_MED": provider.Unavailable,
	"TOO_MANY_REQUESTS":                  provider.Unavailable,

	// It names no cause, and does not say how far the payment got.
	"PAY_PIX_KEY_ERROR": provider.Unclear,
}

// refusalTexts is for an error with no known code, which is a sentence in Portuguese or English. The first
// match decides. Refusals come last, so that "the value exceeds your daily limit" is not taken for one.
var refusalTexts = []struct {
	outcome provider.Outcome
	// only, if set, is the one kind of order that the sentence can be about.
	only    payment.Kind
	pattern *regexp.Regexp
}{
	{provider.Duplicate, "", anyCase(`(j[áa] existe|already|duplica).*correlation|correlation.*(j[áa] |already|duplica)`)},
	// The key directory is down. It is asked before any money moves.
	{provider.Unavailable, payment.Withdrawal, anyCase(`error verifying pix key|erro ao consultar.*chave`)},
	// A fault of Woovi's or of a bank's may have struck after the money moved.
	{provider.Unclear, "", anyCase(`time.?out|timed.out|tempo.(limite|esgotado)|erro interno|internal.(server.)?error`)},
	{provider.Unclear, "", anyCase(`inesperad|unexpected|desconhecid|unknown.error|ECONN`)},
	{provider.NoBalance, "", anyCase(`saldo|enough.balance|insufficient`)},
	// Our own account lacks a right, or has reached a limit.
	{provider.Unavailable, "", anyCase(`permiss|appid|scope|not enabled|api not allowed|company.*not found|limit`)},
	{provider.Unclear, "", anyCase(`tente novamente|try again`)},

	{provider.Refused, payment.Withdrawal, anyCase(`chave pix( informada)?( é| está)? (inválida|não (foi )?(encontrada|registrada))`)},
	{provider.Refused, payment.Withdrawal, anyCase(`invalid pix key|pix key (is )?(invalid|not found)`)},
	{provider.Refused, payment.Withdrawal, anyCase(`pix key related to an account suspected of fraud`)},
	{provider.Refused, payment.Refund, anyCase(`valor.*(maior|excede)|value.*(greater|exceed)|90 d(ias|ays)`)},
	{provider.Refused, payment.Refund, anyCase(`transaction not found|transação não encontrada`)},
	{provider.Refused, "", anyCase(`valor inválido|invalid value|value must be|emoji não é permitido`)},
}

func anyCase(pattern string) *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) }

type errorBody struct {
	Error string `json:"error"`
	Code  string `json:"errorCode"`
}

// readRefusal translates a write's error. Woovi gives status 400 to nearly all of them, a passing fault
// included, so one that is not recognised is Unclear.
func readRefusal(order provider.Order, reply wire.Reply) provider.Observation {
	body, err := decode[errorBody](reply.Body)
	if _, isCode := refusalCodes[body.Error]; isCode && body.Code == "" {
		body.Code = body.Error
	}
	outcome, known := refusalCodes[body.Code]
	switch {
	case turnedAway(reply.Status):
		outcome = provider.Unavailable
	case err != nil, reply.Status != http.StatusBadRequest && reply.Status != http.StatusNotFound:
		outcome = provider.Unclear
	case !known:
		outcome = outcomeOfText(order.Kind, body.Error)
	}
	return reply.Observe(outcome, body.Code)
}

func outcomeOfText(kind payment.Kind, text string) provider.Outcome {
	for _, rule := range refusalTexts {
		if (rule.only == "" || rule.only == kind) && rule.pattern.MatchString(text) {
			return rule.outcome
		}
	}
	return provider.Unclear
}
