package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const (
	maxTermBytes = 256
	// shownMatches is how many rows each group of results shows.
	shownMatches = 20
)

var errLongTerm = refusal{http.StatusBadRequest, "search.too_long"}

// matches is all that a term could mean.
type matches struct {
	Operations []payment.Operation
	Movements  []core.Movement
	Wallets    []payment.Wallet
	Cases      []payment.Case
	People     []person
}

// person is a Pix key or a tax id, and what was paid to it or by it.
type person struct {
	Key pix.Key
	// Sealed names the person in the link to all of their operations.
	Sealed     string
	Operations payment.Page[payment.Operation]
	Movements  []core.Movement
}

// sealSearch takes the term in a form's body, and passes it on encrypted: it may be a CPF.
func (c *console) sealSearch(v *visit) error {
	// A chat or a PDF adds marks that nobody sees, and a sentence its quotes.
	term := strings.Trim(strings.Map(visible, v.field("term")), ` "'“”,;`)
	if len(term) > maxTermBytes {
		return errLongTerm
	}
	return v.goTo(Root + "/search?q=" + v.token.seal(sealedTerm, term))
}

func visible(c rune) rune {
	switch {
	case unicode.IsSpace(c):
		return ' '
	case unicode.Is(unicode.Pd, c):
		return '-'
	case !unicode.IsPrint(c):
		return -1
	}
	return c
}

func (c *console) search(v *visit) error {
	term, err := v.token.unseal(sealedTerm, v.query("q"))
	if err != nil {
		return err
	}
	var found matches
	for _, find := range []func(*visit, string, *matches) error{c.findByID, c.findPix, c.findWallet, c.findPeople} {
		if err := find(v, term, &found); err != nil {
			return err
		}
	}
	if len(found.Operations) == 1 && len(found.Movements)+len(found.Wallets)+len(found.Cases)+len(found.People) == 0 {
		return v.goTo(c.operationPath(found.Operations[0].ExternalID))
	}
	return c.render(v, page{name: "search", title: v.say("search.title"), data: found})
}

// findByID tries the term as an externalId, a provider key in any provider's spelling, and a case's id.
func (c *console) findByID(v *visit, term string, found *matches) error {
	ctx := v.Context()
	var keys []uuid.UUID
	if id, err := c.store.Secret().Identify(term); err == nil {
		keys = append(keys, id.Key)
	}
	if key, err := uuid.Parse(term); err == nil && key != uuid.Nil {
		keys = append(keys, key)
		if named, err := c.store.Case(ctx, key); err != nil {
			return err
		} else if named != nil {
			found.Cases = append(found.Cases, *named)
		}
	}
	for _, key := range slices.Compact(keys) {
		strays, err := c.store.Strays(ctx, key, shownMatches)
		found.Movements = append(found.Movements, strays...)
		if err := cmp.Or(err, c.addOperation(ctx, key, found)); err != nil {
			return err
		}
	}
	return nil
}

func (c *console) addOperation(ctx context.Context, key uuid.UUID, found *matches) error {
	op, err := c.store.Operation(ctx, key)
	if op != nil && !slices.ContainsFunc(found.Operations, func(seen payment.Operation) bool { return seen.ExternalID == op.ExternalID }) {
		found.Operations = append(found.Operations, op.Public())
	}
	return err
}

// findPix tries the term as an endToEndId. A Pix that simply settled its operation is shown as that operation.
func (c *console) findPix(v *visit, term string, found *matches) error {
	id := pix.EndToEndID(alphanumeric(term))
	movements, err := c.store.Movements(v.Context(), id)
	if err != nil {
		return err
	}
	for _, m := range movements {
		if m.OperationSeq != 0 {
			if err := c.addOperation(v.Context(), m.Key, found); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(found.Operations, func(op payment.Operation) bool { return op.EndToEndID == m.EndToEndID }) || m.Account == payment.Suspense {
			found.Movements = append(found.Movements, m)
		}
	}
	return nil
}

func (c *console) findWallet(v *visit, term string, found *matches) error {
	account, err := c.store.Account(v.Context(), term)
	if err != nil {
		return err
	}
	if account.LastEntry != 0 {
		found.Wallets = append(found.Wallets, account.Public())
	} else if core.CheckName("wallet", term) == nil {
		// Its only operations may be unpaid charges or refusals, which book nothing.
		named, _, err := c.store.Operations(v.Context(), payment.Filter{Wallet: term}, 0, 1)
		if len(named) > 0 {
			found.Wallets = append(found.Wallets, account.Public())
		}
		return err
	}
	return nil
}

func (c *console) findPeople(v *visit, term string, found *matches) error {
	for _, key := range readings(term) {
		operations, err := c.Engine.Operations(v.Context(), payment.Filter{Party: key.Value}, payment.Paging{Limit: shownMatches})
		if err != nil {
			return err
		}
		movements, err := c.store.MovementsWith(v.Context(), key.Value, shownMatches)
		if err != nil {
			return err
		}
		if len(operations.Data)+len(movements) > 0 {
			found.People = append(found.People, person{key, v.token.seal(sealedTerm, key.Value), operations, movements})
		}
	}
	return nil
}

// readings gives every key that a term could be. Eleven digits may be both a CPF and a phone.
func readings(term string) (keys []pix.Key) {
	for _, kind := range []pix.KeyType{pix.KeyCPF, pix.KeyCNPJ, pix.KeyPhone, pix.KeyEmail, pix.KeyEVP} {
		key, err := pix.ParseKey(term, kind)
		if err != nil && !strings.Contains(term, "@") {
			key, err = pix.ParseKey(alphanumeric(term), kind)
		}
		if err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

func alphanumeric(term string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return c
		}
		return -1
	}, term)
}
