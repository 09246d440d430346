let tries = 0;

describe("Cart", () => {
  it("starts empty", () => {});
  it("shows the total", () => expect(9).toBe(10));
  it("is second time lucky", function () {
    this.retries(1);
    if (++tries === 1) throw new Error("not yet");
  });
  describe("with a coupon", () => {
    it("takes ten off", () => $(".coupon").waitForExist({ timeout: 100 }));
  });
});
