package payment

import (
	"time"

	"github.com/pixonce/pixonce/pix"
)

// RecoveryCause says why a database may lack part of its history.
type RecoveryCause string

// The causes of a recovery.
const (
	RecoveryBackup      RecoveryCause = "backup"
	RecoveryMoved       RecoveryCause = "moved"
	RecoveryCommitsLost RecoveryCause = "commits_lost"
	RecoveryCursorLost  RecoveryCause = "cursor_lost"
	RecoveryDowntime    RecoveryCause = "downtime"
	RecoveryFailover    RecoveryCause = "failover"
	RecoveryDeclared    RecoveryCause = "declared"
	// RecoveryUnknownKey never starts a recovery. It is found during one, and proves a rewind.
	RecoveryUnknownKey RecoveryCause = "unknown_key"
)

var recoveryMessages = map[RecoveryCause]string{
	RecoveryBackup:      "the database is a backup",
	RecoveryMoved:       "the database is not in the file, or on the server, where it last ran",
	RecoveryCommitsLost: "the database lacks commits that it once had",
	RecoveryCursorLost:  "a consumer has read events that the database lacks",
	RecoveryDowntime:    "no node served the database for longer than max_downtime, so it may be an old snapshot",
	RecoveryFailover:    "PostgreSQL is on a new timeline, as after a failover",
	RecoveryDeclared:    "an operator declared that the database was restored",
	RecoveryUnknownKey:  "a provider holds a payment or a charge that the database does not remember sending",
}

// Message explains the cause in a clause.
func (c RecoveryCause) Message() string { return recoveryMessages[c] }

// Backlog says whether the gateway is sending, and what resuming would do.
type Backlog struct {
	Paused     bool `json:"paused"`
	Recovering bool `json:"recovering"`
	// Epoch changes with each recovery, so that a resume cannot end one that its admin has not seen.
	Epoch int64 `json:"epoch"`
	// RewoundTo is the last moment that the database surely shared with the world.
	RewoundTo     time.Time     `json:"rewoundTo,omitzero"`
	RecoveryCause RecoveryCause `json:"recoveryCause,omitempty"`
	// NothingLost is set if the rest assumes that the recovery is declared needless.
	NothingLost bool `json:"nothingLost,omitempty"`

	// Count and Total cover the withdrawals and refunds that will be sent, and Sample holds the newest few.
	Count  int         `json:"count"`
	Total  pix.Amount  `json:"total"`
	Sample []Operation `json:"sample"`
	// Unsure were sent with no clear answer. Each is sent again only if the provider has no record of it.
	Unsure Tally `json:"unsure"`
	// Unconfirmed and Overdrawn will wait for approval, and InReview for a decision on their case.
	Unconfirmed Tally `json:"unconfirmed"`
	Overdrawn   Tally `json:"overdrawn"`
	InReview    Tally `json:"inReview"`

	// Checks has one entry for each provider that was compared with the books.
	Checks []ProviderCheck `json:"checks"`
	// Objections are why a resume is refused.
	Objections []Objection `json:"objections"`
}

// ProviderCheck is what comparing one provider's account with the books, from the date of a rewind, found.
type ProviderCheck struct {
	Provider string `json:"provider"`
	// Incomplete says what could not be compared, if anything.
	Incomplete string `json:"incomplete,omitempty"`
	// Blind is set if the provider has no lists, and no earlier balance to compare with. A payout that the
	// database has forgotten then shows only when its request is repeated.
	Blind    bool `json:"blind,omitempty"`
	Listed   int  `json:"listed"`
	LookedUp int  `json:"lookedUp"`
	// Repairs counts what the comparison booked to an operation or a wallet.
	Repairs int `json:"repairs"`
	// Shortfall is how much less the account holds than the books explain.
	Shortfall pix.Amount `json:"shortfall,omitempty"`
	// UnknownInProgress sums the payouts that the provider is still making, and that no operation asked for.
	UnknownInProgress pix.Amount `json:"unknownInProgress,omitempty"`
}

// ObjectionReason is the stable cause of an Objection.
type ObjectionReason string

// The reasons. A forced resume overrides all but the last.
const (
	CheckIncomplete   ObjectionReason = "check_incomplete"
	AccountNotChecked ObjectionReason = "account_not_checked"
	UnexplainedPayout ObjectionReason = "unexplained_payout"
	PayoutInProgress  ObjectionReason = "payout_in_progress"
	BalanceShort      ObjectionReason = "balance_short"
	WalletBelowZero   ObjectionReason = "wallet_below_zero"
	RewindProven      ObjectionReason = "rewind_proven"
)

// Objection is one reason why a recovery may not end yet. It has the fields that its Message mentions.
type Objection struct {
	Reason ObjectionReason `json:"reason"`
	// Message says what was found, and what to do.
	Message  string     `json:"message"`
	Provider string     `json:"provider,omitempty"`
	Wallet   string     `json:"wallet,omitempty"`
	Amount   pix.Amount `json:"amount,omitempty"`
	// Count is how many payouts or wallets there are. EndToEndID or Wallet names the first.
	Count      int            `json:"count,omitempty"`
	EndToEndID pix.EndToEndID `json:"endToEndId,omitempty"`
	Evidence   RecoveryCause  `json:"evidence,omitempty"`
}
