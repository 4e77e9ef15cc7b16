package payment

import "github.com/pixonce/pixonce/pix"

// AssignRequest is an admin's decision on money in Suspense, whether or not it has an open case.
type AssignRequest struct {
	EndToEndID pix.EndToEndID `json:"endToEndId" doc:"The Pix or return that is in @suspense."`
	Direction  Direction      `json:"direction" doc:"Seen from the account at the provider. With in the wallet is credited, and with out it is debited."`
	Wallet     string         `json:"wallet" doc:"The wallet, or @business, that takes the money."`
	Reason     string         `json:"reason"`
}
