package stock

import "testing"

func TestTotal(t *testing.T) { t.Error("no apples are left") }

func TestDiscount(t *testing.T) { t.Log("the same name fails in another package") }
