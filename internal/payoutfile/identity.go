package payoutfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/pix"
)

// What this file hashes, and how, is fixed for good. If a row's id changed
// between versions, a batch given again would be paid again.

type hash = [sha256.Size]byte

// payout is what makes two rows twins.
type payout struct {
	key    string
	amount pix.Amount
}

func payoutOf(r Row) payout { return payout{r.PixKey, r.Amount} }

// contentOf covers all that a row asks for, and not where it stands.
func contentOf(r Row) hash {
	return hashOf("row", r.ExternalID, string(r.PixKeyType), r.PixKey, r.Amount.Decimal(), r.Description, r.TaxID, r.Wallet)
}

// hashOf puts each part's length before it, so that no two lists run together alike.
func hashOf(parts ...string) hash {
	message := make([]byte, 0, 256)
	for _, part := range parts {
		message = append(binary.BigEndian.AppendUint32(message, uint32(len(part))), part...)
	}
	return sha256.Sum256(message)
}

// GiveIDs gives each row an ExternalID, in place, so Digest must be taken first. A row with none gets a UUID that
// depends only on the batch's name, byte for byte, on the row's original reading, and on how many rows before
// it read the same.
//
// If the file's id column is not the original one, a row can have had another id in an earlier run. GiveIDs
// returns those ids, by line.
func (f File) GiveIDs(batch string) (originalIDs map[int]string) {
	originals := f.Rows
	if f.original != nil {
		originals = f.original.rows
	}
	originalIDs = map[int]string{}
	before := make(map[hash]int32, len(originals))
	rest := f.Rows
	for _, original := range originals {
		content := contentOf(original)
		place := before[content]
		before[content]++
		if len(rest) == 0 || rest[0].Line != original.Line {
			continue // a row that is skipped keeps its place among its twins
		}
		row := &rest[0]
		rest = rest[1:]
		if row.ExternalID == "" {
			row.ExternalID = derivedID(batch, content, place)
		}
		if original.ExternalID == "" && f.original != nil {
			original.ExternalID = derivedID(batch, content, place)
		}
		if original.ExternalID != "" && original.ExternalID != row.ExternalID {
			originalIDs[row.Line] = original.ExternalID
		}
	}
	return originalIDs
}

func derivedID(batch string, content hash, place int32) string {
	sum := hashOf("pixonce batch row", batch, string(content[:]), strconv.Itoa(int(place)))
	// Shaped as version 4, which is what providers expect of a key.
	sum[6], sum[8] = sum[6]&0x0F|0x40, sum[8]&0x3F|0x80
	return uuid.UUID(sum[:16]).String()
}

// Digest is 64 hex digits that are equal for files with the same rows, in any order or format.
func (f File) Digest() string {
	contents := make([]hash, len(f.Rows))
	for i, row := range f.Rows {
		contents[i] = contentOf(row)
	}
	slices.SortFunc(contents, func(a, b hash) int { return bytes.Compare(a[:], b[:]) })
	digest := sha256.New()
	for _, content := range contents {
		digest.Write(content[:])
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// Fingerprint records who a batch pays and how much, in four bytes a row, to be
// stored with it. It leaves out ids, descriptions and order. It keeps every row,
// since a sample would miss a few rows copied out of a large batch.
type Fingerprint []byte

const markBytes = 4

// Fingerprint gives the file's fingerprint.
func (f File) Fingerprint() Fingerprint {
	marks := make([]uint32, len(f.Rows))
	for i, row := range f.Rows {
		sum := hashOf("payout", row.PixKey, row.Amount.Decimal())
		marks[i] = binary.BigEndian.Uint32(sum[:])
	}
	slices.Sort(marks)
	fingerprint := make(Fingerprint, 0, markBytes*len(marks))
	for _, mark := range marks {
		fingerprint = binary.BigEndian.AppendUint32(fingerprint, mark)
	}
	return fingerprint
}

// Shared counts the rows that pair up, by key and amount, with a row of the
// other batch. It misses none; by chance it adds about two between batches of 100,000.
func (p Fingerprint) Shared(other Fingerprint) int {
	shared := 0
	for len(p) >= markBytes && len(other) >= markBytes {
		order := bytes.Compare(p[:markBytes], other[:markBytes])
		if order == 0 {
			shared++
		}
		if order <= 0 {
			p = p[markBytes:]
		}
		if order >= 0 {
			other = other[markBytes:]
		}
	}
	return shared
}
