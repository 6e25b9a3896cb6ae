package store

import (
	"errors"
	"fmt"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// formatVersion changes when an earlier fairprobe would misread a run. Every
// version must keep opening: testdata/runs holds a folder of each.
//
// Format 2 may hold its items in binary. A run keeps the format that it began in.
const formatVersion = 2

const applicationID = 0x46505242 // "FPRB"

const schema = `
CREATE TABLE manifest (json TEXT NOT NULL);
INSERT INTO manifest VALUES ('{}');

CREATE TABLE groups (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, cluster TEXT NOT NULL, weight REAL NOT NULL);
CREATE TABLE pieces (id INTEGER PRIMARY KEY, group_id INTEGER NOT NULL, items BLOB NOT NULL);
CREATE INDEX pieces_by_group ON pieces (group_id);
CREATE TABLE items (place INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, piece_id INTEGER NOT NULL);

CREATE TABLE harnesses (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, recipe TEXT NOT NULL);
CREATE TABLE answers (
	group_id INTEGER NOT NULL, place INTEGER NOT NULL, harness_id INTEGER NOT NULL, variant INTEGER NOT NULL,
	json TEXT NOT NULL, PRIMARY KEY (group_id, place, harness_id, variant)) WITHOUT ROWID;

CREATE TABLE prompts (key TEXT PRIMARY KEY, text TEXT NOT NULL, state_row INTEGER);
CREATE TABLE results (key TEXT PRIMARY KEY, prompt_key TEXT NOT NULL, request TEXT NOT NULL, result TEXT NOT NULL);
`

func (r *Run) checkFormat() error {
	var application, version, tables int
	err := r.db.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &tables)
	switch {
	case err != nil:
		return r.damaged(err)
	case tables == 0 && r.lock == nil:
		return usererr.Errorf("%s holds no items yet", r.Dir)
	case tables == 0:
		return r.write(func(tx *transaction) error {
			_, err := tx.Exec(schema + fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, formatVersion))
			return err
		})
	case application != applicationID:
		return usererr.Errorf("%s is not a run folder: its %s is another program's", r.Dir, databaseFile)
	case version > formatVersion:
		return usererr.Errorf("%s has run format %d, and this fairprobe reads up to %d; upgrade fairprobe", r.Dir, version, formatVersion)
	}
	return nil
}

// damaged explains a failed read. Only some causes lie in the run itself.
func (r *Run) damaged(err error) error {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		switch cause.Code() & 0xff {
		case sqlite3.SQLITE_BUSY:
			return fmt.Errorf("%s is busy with another process's long write, such as an import; repeat the command once that has ended", r.Dir)
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
			return fmt.Errorf("reading %s: %w", r.Dir, err)
		}
	}
	return usererr.Errorf("cannot read %s in %s: %v", databaseFile, r.Dir, err)
}
