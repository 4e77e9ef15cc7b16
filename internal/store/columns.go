package store

import "github.com/pixonce/pixonce/internal/core"

// Each function here ties some columns to a row's fields. Every statement that loads or writes a
// whole row is made from them, so a column is named in one place.
var (
	gateways      = newTable("gateway", gatewayKey, gatewaySecret, gatewayState, gatewayHistory)
	providers     = newTable("providers", providerKey, providerState)
	termsTable    = newTable("operations", operationKey, operationIdentity, operationTerms)
	progressTable = newTable("progress", progressKey, progressProvider, progressState)
	steps         = newTable("steps", stepColumns)
	movements     = newTable("movements", movementKey, movementFacts, movementPlace)
	accounts      = newTable("accounts", accountKey, accountState)
	events        = newTable("events", eventColumns, entryColumns)
	cases         = newTable("cases", caseKey, caseFacts, caseState)
	days          = newTable("days", dayColumns)
)

func gatewayKey(f fields, _ *core.Gateway) fields { return append(f, field{"id", new(int64(1))}) }

func gatewaySecret(f fields, r *core.Gateway) fields {
	return append(f, field{"secret", (*secret)(&r.Secret)}, field{"feed_key", (*secret)(&r.FeedKey)})
}

func gatewayState(f fields, r *core.Gateway) fields {
	return append(f,
		field{"mode", (*string)(&r.Mode)},
		field{"paused", &r.Paused},
		field{"charges_paused", &r.ChargesPaused},
		field{"clock_was_at", (*int64)(&r.ClockWasAt)},
		field{"commits", &r.Commits},
		field{"committed_at", (*int64)(&r.CommittedAt)},
		field{"last_operation", &r.LastOperation},
		field{"last_movement", &r.LastMovement},
		field{"last_event", &r.LastEvent},
		field{"last_case", &r.LastCase},
	)
}

func gatewayHistory(f fields, r *core.Gateway) fields {
	return append(f,
		field{"created_at", (*int64)(&r.CreatedAt)},
		field{"place", &r.Place},
		field{"wal_timeline", &r.Timeline},
		field{"served_at", (*int64)(&r.ServedAt)},
		field{"excused", &r.Excused},
		field{"started_at", (*int64)(&r.StartedAt)},
		field{"started_from", (*int64)(&r.StartedFrom)},
		field{"new_until", (*int64)(&r.NewUntil)},
		field{"recovering", &r.Recovering},
		field{"epoch", &r.Epoch},
		field{"epoch_before", &r.EpochBefore},
		field{"rewound_to", (*int64)(&r.RewoundTo)},
		field{"noticed_at", (*int64)(&r.NoticedAt)},
		field{"cause", (*string)(&r.Cause)},
		field{"proof", (*string)(&r.Proof)},
		field{"unclaimed", &r.Unclaimed},
		field{"movements_kept", &r.MovementsKept},
		field{"loss_epoch", &r.Loss.Epoch},
		field{"loss_from", (*int64)(&r.Loss.From)},
		field{"loss_noticed_at", (*int64)(&r.Loss.NoticedAt)},
		field{"loss_resumed_at", (*int64)(&r.Loss.ResumedAt)},
		field{"loss_earlier_from", (*int64)(&r.Loss.EarlierFrom)},
		field{"loss_earlier_until", (*int64)(&r.Loss.EarlierUntil)},
		field{"loss_recent_from", (*int64)(&r.Loss.RecentFrom)},
	)
}

func providerKey(f fields, r *core.Provider) fields { return append(f, field{"seq", &r.Seq}) }

func providerState(f fields, r *core.Provider) fields {
	return append(f,
		field{"name", &r.Name},
		field{"account", &r.Account},
		field{"checked_at", (*int64)(&r.CheckedAt)},
		field{"disproved", &r.Disproved},
		field{"retired_at", (*int64)(&r.RetiredAt)},
		field{"open_operations", &r.OpenOperations},
		field{"starved", &r.Starved},
		field{"open_in", (*int64)(&r.OpenIn)},
		field{"open_out", (*int64)(&r.OpenOut)},
		field{"in_transit", (*int64)(&r.InTransit)},
		field{"total_in", (*int64)(&r.In)},
		field{"total_out", (*int64)(&r.Out)},
		field{"failing_since", (*int64)(&r.FailingSince)},
		field{"recovered_at", (*int64)(&r.RecoveredAt)},
		field{"balance", (*int64)(&r.Balance)},
		field{"read_at", (*int64)(&r.ReadAt)},
		field{"first_read_at", (*int64)(&r.FirstReadAt)},
		field{"offset_low", (*int64)(&r.OffsetLow)},
		field{"offset_high", (*int64)(&r.OffsetHigh)},
		field{"drift", (*int64)(&r.Drift)},
		field{"drift_since", (*int64)(&r.DriftSince)},
		field{"surplus", (*int64)(&r.Surplus)},
		field{"allowance", (*int64)(&r.Allowance)},
		field{"assigned_drift", &r.AssignedDrift},
		field{"down_case", &r.DownCase},
		field{"no_balance_case", &r.NoBalanceCase},
		field{"drift_case", &r.DriftCase},
	)
}

func operationKey(f fields, r *core.Operation) fields { return append(f, field{"seq", &r.Seq}) }

func operationIdentity(f fields, r *core.Operation) fields {
	return append(f,
		field{"external_id", &r.ExternalID},
		field{"as_given", &r.AsGiven},
		field{"provider_key", &r.Key},
		field{"created_at", (*int64)(&r.CreatedAt)},
	)
}

func operationTerms(f fields, r *core.Operation) fields {
	return append(f,
		field{"kind", (*string)(&r.Kind)},
		field{"amount", (*int64)(&r.Amount)},
		field{"wallet", &r.Wallet},
		field{"to_wallet", &r.To},
		field{"pix_key_type", (*string)(&r.PixKey.Type)},
		field{"pix_key", &r.PixKey.Value},
		field{"tax_id", (*string)(&r.TaxID)},
		field{"original", (*string)(&r.Original)},
		field{"expires_in", &r.ExpiresIn},
		field{"description", &r.Description},
		field{"metadata", &r.Metadata},
		field{"asked_provider", &r.AskedProvider},
		field{"account", &r.Account},
		field{"provider", &r.Provider},
		field{"batch", &r.Batch},
		field{"preempted", &r.Preempted},
	)
}

func progressKey(f fields, r *core.Operation) fields {
	return append(f, field{"operation_seq", &r.Seq})
}

func progressProvider(f fields, r *core.Operation) fields {
	return append(f, field{"provider_seq", &r.ProviderSeq})
}

func progressState(f fields, r *core.Operation) fields {
	return append(f,
		field{"status", (*string)(&r.Status)},
		field{"end_to_end_id", (*string)(&r.EndToEndID)},
		field{"br_code", &r.BRCode},
		field{"expires_at", (*int64)(&r.ExpiresAt)},
		field{"failure", (*string)(&r.Failure)},
		field{"provider_code", &r.ProviderCode},
		field{"due_at", (*int64)(&r.DueAt)},
		field{"lane", (*int64)(&r.Lane)},
		field{"waits", &r.Waits},
		field{"calls", &r.Calls},
		field{"claimed_at", (*int64)(&r.ClaimedAt)},
		field{"sending", &r.Sending},
		field{"in_doubt", &r.InDoubt},
		field{"sent_at", (*int64)(&r.SentAt)},
		field{"doubt_since", (*int64)(&r.DoubtSince)},
		field{"acknowledged", &r.Acknowledged},
		field{"draft", &r.Draft},
		field{"spelling", &r.Spelling},
		field{"refused", &r.Refused},
		field{"prompted_at", (*int64)(&r.PromptedAt)},
		field{"announced", (*string)(&r.Announced)},
		field{"notice_code", &r.NoticeCode},
		field{"payer_unverified", &r.PayerUnverified},
		field{"starved", &r.Starved},
		field{"waiting_since", (*int64)(&r.WaitingSince)},
		field{"review", (*string)(&r.Review)},
		field{"has_cases", &r.HasCases},
		field{"key_id_taken", &r.KeyIDTaken},
		field{"epoch", &r.Epoch},
		field{"lost_since", (*int64)(&r.LostSince)},
		field{"doubt_epoch", &r.DoubtEpoch},
		field{"resent", &r.Resent},
		field{"unasked", &r.Unasked},
		field{"awaits", (*string)(&r.Awaits)},
		field{"unconfirmed_epoch", &r.UnconfirmedEpoch},
		field{"overdrawn", &r.Overdrawn},
		field{"overdraft_approved", &r.OverdraftApproved},
		field{"approved_by", &r.ApprovedBy},
		field{"approved_why", &r.ApprovedWhy},
		field{"steps", &r.Steps},
		field{"last_event", &r.LastEvent},
		field{"updated_at", (*int64)(&r.UpdatedAt)},
	)
}

func stepColumns(f fields, r *core.Step) fields {
	return append(f,
		field{"operation_seq", &r.OperationSeq},
		field{"number", &r.Number},
		field{"at", (*int64)(&r.At)},
		field{"source", (*string)(&r.Source)},
		field{"type", (*string)(&r.Type)},
		field{"call", &r.Call},
		field{"code", &r.Code},
		field{"detail", &r.Detail},
	)
}

func movementKey(f fields, r *core.Movement) fields { return append(f, field{"seq", &r.Seq}) }

func movementFacts(f fields, r *core.Movement) fields {
	return append(f,
		field{"end_to_end_id", (*string)(&r.EndToEndID)},
		field{"direction", (*string)(&r.Direction)},
		field{"amount", (*int64)(&r.Amount)},
		field{"provider_seq", &r.ProviderSeq},
		field{"provider", &r.Provider},
		field{"moved_at", (*int64)(&r.MovedAt)},
	)
}

func movementPlace(f fields, r *core.Movement) fields {
	return append(f,
		field{"provider_key", &r.Key},
		field{"operation_seq", &r.OperationSeq},
		field{"account", &r.Account},
		field{"reserved", (*int64)(&r.Reserved)},
		field{"parked", &r.Parked},
		field{"original", (*string)(&r.Original)},
		field{"counterparty", &r.Counterparty},
		field{"placement", (*string)(&r.Placement)},
		field{"charge_id", &r.ChargeID},
		field{"took_key_id", &r.TookKeyID},
		field{"unconfirmed", &r.Unconfirmed},
	)
}

func accountKey(f fields, r *core.Account) fields { return append(f, field{"id", &r.ID}) }

func accountState(f fields, r *core.Account) fields {
	return append(f,
		field{"balance", (*int64)(&r.Balance)},
		field{"held", (*int64)(&r.Held)},
		field{"overdrawn", (*int64)(&r.Overdrawn)},
		field{"sunk_epoch", &r.SunkEpoch},
		field{"last_entry", &r.LastEntry},
	)
}

func entryColumns(f fields, event *core.Event) fields {
	r := &event.Entry
	return append(f,
		field{"booked", (*int64)(&r.Amount)},
		field{"from_account", &r.From.Account},
		field{"from_balance", (*int64)(&r.From.Balance)},
		field{"from_previous", &r.From.Previous},
		field{"to_account", &r.To.Account},
		field{"to_balance", (*int64)(&r.To.Balance)},
		field{"to_previous", &r.To.Previous},
	)
}

func eventColumns(f fields, r *core.Event) fields {
	return append(f,
		field{"seq", &r.Seq},
		field{"id", &r.ID},
		field{"type", (*string)(&r.Type)},
		field{"at", (*int64)(&r.At)},
		field{"operation_seq", &r.OperationSeq},
		field{"status", (*string)(&r.Status)},
		field{"stage", (*string)(&r.Stage)},
		field{"previous", &r.Previous},
		field{"movement_seq", &r.MovementSeq},
		field{"account", &r.Account},
		field{"amount", (*int64)(&r.Amount)},
		field{"case_seq", &r.CaseSeq},
	)
}

func caseKey(f fields, r *core.Case) fields { return append(f, field{"seq", &r.Seq}) }

func caseFacts(f fields, r *core.Case) fields {
	return append(f,
		field{"id", &r.ID},
		field{"type", (*string)(&r.Type)},
		field{"provider_seq", &r.ProviderSeq},
		field{"provider", &r.Provider},
		field{"provider_key", &r.Key},
		field{"operation_seq", &r.OperationSeq},
		field{"end_to_end_id", (*string)(&r.EndToEndID)},
		field{"direction", (*string)(&r.Direction)},
		field{"movement_seq", &r.MovementSeq},
		field{"opened_at", (*int64)(&r.OpenedAt)},
		field{"evidence", &r.Evidence},
	)
}

func caseState(f fields, r *core.Case) fields {
	return append(f,
		field{"amount", (*int64)(&r.Amount)},
		field{"related", &r.Related},
		field{"taken_back", (*int64)(&r.TakenBack)},
		field{"action", (*string)(&r.Resolution.Action)},
		field{"reason", &r.Resolution.Reason},
		field{"paid_by", (*string)(&r.Resolution.EndToEndID)},
		field{"assigned_wallet", &r.Resolution.Wallet},
		field{"resolved_by", &r.ResolvedBy},
		field{"resolved_at", (*int64)(&r.ResolvedAt)},
	)
}

func dayColumns(f fields, r *core.Day) fields {
	return append(f,
		field{"number", &r.Number},
		field{"provider_seq", &r.ProviderSeq},
		field{"total_in", (*int64)(&r.In)},
		field{"total_out", (*int64)(&r.Out)},
		field{"count_in", &r.InCount},
		field{"count_out", &r.OutCount},
	)
}
