package flaky

import (
	"os"
	"testing"
)

func TestSecondTimeLucky(t *testing.T) {
	if os.Remove("tried") != nil {
		os.WriteFile("tried", nil, 0o600)
		t.Fatal("not this time")
	}
}

func TestNeverLucky(t *testing.T) { t.Fatal("the printer is on fire") }
