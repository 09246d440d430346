package cart

import (
	"testing"

	"github.com/acme/widgets"
)

func TestResumes(t *testing.T) {
	t.Run("after [1] $(touch owned)", func(t *testing.T) {
		if widgets.Fails("flake") {
			t.Fatal("the peer left")
		}
	})
	t.Run("calm", func(t *testing.T) { widgets.Fails("sibling") })
}
