package cart

import "testing"

func TestEmpty(t *testing.T) { t.Log("nothing in the cart") }

func TestTotal(t *testing.T) {
	t.Log("adding two items")
	t.Fatalf("total is %d, want %d", 3, 4)
}

func TestDiscount(t *testing.T) {
	for _, code := range []string{"TEN", "half price"} {
		code := code
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			if code != "TEN" {
				t.Errorf("unknown code %q", code)
			}
		})
	}
}
