package broken

import "testing"

func TestTypo(t *testing.T) { t.Log(totl) }
