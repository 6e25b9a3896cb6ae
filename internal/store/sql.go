package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A transaction prepares each statement once.
type transaction struct {
	*sql.Tx
	prepared map[string]*sql.Stmt
}

// write runs change in one transaction: all of it is stored, or none.
func (r *Writer) write(change func(*transaction) error) (err error) {
	defer func() {
		if cause, ok := errors.AsType[*sqlite.Error](err); ok && cause.Code()&0xff == sqlite3.SQLITE_READONLY {
			err = usererr.Errorf("%s is read-only; copy it, or choose another folder", r.Dir)
		}
	}()
	tx, err := r.db.Begin()
	if err != nil {
		return fmt.Errorf("writing %s: %w", r.Dir, err)
	}
	err = r.upgradeFormat(tx)
	if err == nil {
		err = change(&transaction{tx, map[string]*sql.Stmt{}})
	}
	if err != nil {
		_ = tx.Rollback() // SQLite has already rolled back after some errors
		return err
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("writing %s: %w", r.Dir, err)
	}
	r.format = formatVersion
	return nil
}

func (tx *transaction) prepare(query string) (*sql.Stmt, error) {
	if tx.prepared[query] == nil {
		statement, err := tx.Prepare(query)
		if err != nil {
			return nil, err
		}
		tx.prepared[query] = statement
	}
	return tx.prepared[query], nil
}

// change runs a statement, and reports whether it changed a row.
func (tx *transaction) change(query string, args ...any) (bool, error) {
	statement, err := tx.prepare(query)
	if err != nil {
		return false, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// find scans the row that a query finds for key, and reports whether there was one.
func (tx *transaction) find(query string, key any, into ...any) (bool, error) {
	statement, err := tx.prepare(query)
	if err != nil {
		return false, err
	}
	err = statement.QueryRow(key).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// each calls scan on every row of a query. A reader holds writers back until
// its query ends, so queries fetch a page and callers work between them.
func (r *Reader) each(scan func(*sql.Rows) error, query string, args ...any) error {
	if err := eachRow(r.db, scan, query, args...); err != nil {
		return r.damaged(err)
	}
	return nil
}

func (tx *transaction) each(scan func(*sql.Rows) error, query string, args ...any) error {
	return eachRow(tx, scan, query, args...)
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

func eachRow(db querier, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := db.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// column returns the values of a query that has one column.
func column[T any](r *Reader, query string, args ...any) (values []T, err error) {
	err = r.each(func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(&value)
		values = append(values, value)
		return err
	}, query, args...)
	return values, err
}

// lookUp stores in values what a query finds. Each of its rows is an index and a value.
func lookUp[T any](r *Reader, values []T, query string, args ...any) ([]T, error) {
	return values, r.each(func(rows *sql.Rows) error {
		var i int
		var value T
		err := rows.Scan(&i, &value)
		values[i] = value
		return err
	}, query, args...)
}

// pages streams what next returns, until that is nothing. next is given the page before.
func pages[T any](next func(before []T) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		page, err := next(nil)
		for ; err == nil && len(page) > 0; page, err = next(page) {
			for _, value := range page {
				if !yield(value, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(*new(T), err)
		}
	}
}

// list passes many keys as one parameter, for json_each.
func list[T string | int | int64](keys []T) string {
	if len(keys) == 0 {
		return "[]"
	}
	data, _ := json.Marshal(keys) // strings and integers always encode
	return string(data)
}

// batchRows is how many rows go in one statement, whose own cost is several
// times a row's.
const batchRows = 64

// An inserter adds rows to a table in batches. They are there once it is flushed.
type inserter struct {
	tx      *transaction
	into    string // the statement up to VALUES
	after   string // and after them
	columns int
	values  []any
	full    string // the statement for a whole batch
}

// inserter takes a statement in two parts, which go before and after its VALUES.
func (tx *transaction) inserter(into string, columns int, onConflict string) *inserter {
	in := &inserter{tx: tx, into: into, after: onConflict, columns: columns}
	in.full = in.statement(batchRows)
	return in
}

func (in *inserter) statement(rows int) string {
	row := "(?" + strings.Repeat(",?", in.columns-1) + ")"
	return in.into + " VALUES " + row + strings.Repeat(","+row, rows-1) + " " + in.after
}

func (in *inserter) add(row ...any) error {
	in.values = append(in.values, row...)
	if len(in.values) < batchRows*in.columns {
		return nil
	}
	return in.flush()
}

func (in *inserter) flush() error {
	statement := in.full
	switch rows := len(in.values) / in.columns; rows {
	case 0:
		return nil
	case batchRows:
	default:
		statement = in.statement(rows)
	}
	_, err := in.tx.change(statement, in.values...)
	in.values = in.values[:0]
	return err
}
