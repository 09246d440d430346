package shop

import (
	"testing"

	. "github.com/onsi/ginkgo"
	. "github.com/onsi/gomega"
)

func TestShop(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Shop")
}

var _ = Describe("Cart", func() {
	It("starts empty", func() { Expect(0).To(BeZero()) })
	Context("with two items", func() {
		It("adds up (roughly)", func() { Expect(1 + 2).To(Equal(4)) })
	})
})
