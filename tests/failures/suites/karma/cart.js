describe("Cart", function () {
  it("starts empty", function () {});
  it("adds up", function () { throw new Error("expected 3 to equal 4"); });
  describe("at the till", function () {
    it("takes cards", function () { undefined.read(); });
  });
});
