package batch

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// chunkRows is how many rows are stored, read and committed together. A live request waits behind
// at most one such commit.
const chunkRows = 256

// pack stores rows with their ids, so that no later change to reading files can alter a stored batch.
// It compresses them to keep short the transaction that payments wait behind.
func pack(rows []payment.BatchRow) (chunks [][]byte, err error) {
	zipper, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	for chunk := range slices.Chunk(rows, chunkRows) {
		var packed bytes.Buffer
		zipper.Reset(&packed)
		if err := errors.Join(json.NewEncoder(zipper).Encode(chunk), zipper.Close()); err != nil {
			return nil, err
		}
		chunks = append(chunks, packed.Bytes())
	}
	return chunks, nil
}

func (s *Service) chunk(ctx context.Context, p *store.Payout, number int64) (rows []payment.BatchRow, err error) {
	packed, err := s.store.PayoutChunk(ctx, p.Seq, number)
	if err != nil {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	err = json.NewDecoder(unzipped).Decode(&rows)
	return rows, err
}

// item is a row beside what the gateway makes of it.
type item struct {
	payment.BatchRow
	// create is nil if the row is invalid.
	create  *core.Create
	invalid error
	// existing is the operation that has the row's provider key, if any.
	existing *core.Operation
}

func (s *Service) items(ctx context.Context, name string, rows []payment.BatchRow) ([]item, error) {
	items := make([]item, len(rows))
	keys := make([]uuid.UUID, len(rows))
	for i, row := range rows {
		it := &items[i]
		it.BatchRow = row
		if it.create, it.invalid = s.store.Secret().Withdrawal(row.Request()); it.invalid == nil {
			it.create.Batch = name
		}
		id, _ := s.store.Secret().Identify(row.ExternalID) // a bad id is among the row's faults, and no operation has the nil key
		keys[i] = id.Key
	}
	found, err := s.store.OperationsUnder(ctx, keys)
	for i, key := range keys {
		items[i].existing = found[key]
	}
	return items, err
}

func (s *Service) storedItems(ctx context.Context, p *store.Payout, number int64) ([]item, error) {
	rows, err := s.chunk(ctx, p, number)
	if err != nil {
		return nil, err
	}
	return s.items(ctx, p.Name, rows)
}

// taken reports whether the row's id belongs to an operation from outside the batch. One with no
// kind was only cancelled ahead of time, and goes to whoever creates it.
func (it *item) taken(name string) bool {
	op := it.existing
	return op != nil && (op.ExternalID != it.ExternalID || op.Kind != "" && op.Batch != name)
}
