package widgets

import (
	"fmt"
	"os"
	"strings"
)

func Fails(name string) bool {
	path := os.Getenv("TRIES") + "/" + name
	before, _ := os.ReadFile(path)
	os.WriteFile(path, append(before, '.'), 0o644)
	return strings.Contains(os.Getenv("FAILING")+" ", fmt.Sprintf("%s:%d ", name, len(before)+1))
}
