package till

import (
	"testing"

	"github.com/acme/widgets"
)

func TestLater(t *testing.T) {
	if widgets.Fails("later") {
		t.Fatal("a bug")
	}
}
