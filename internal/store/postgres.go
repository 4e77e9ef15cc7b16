package store

import (
	"context"
	"errors"
)

func openPostgres(context.Context, string, Options) (*Store, error) {
	return nil, errors.New("this build does not support PostgreSQL")
}
