package records

import (
	"os"
	"testing"
)

func TestAFolderOrAFileIsNoPipe(t *testing.T) {
	for path, want := range map[string]bool{os.DevNull: true, t.TempDir(): false, "records.go": false, "missing": false} {
		if IsPipe(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}
