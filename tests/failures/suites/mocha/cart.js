const assert = require("assert");

describe("Cart", function () {
  it("starts empty", function () {});
  describe("with a coupon", function () {
    it("takes 10% off: rounded", function () {
      assert.strictEqual(91, 90);
    });
  });
  it("waits for the bank", function (done) {
    this.timeout(50);
  });
});
describe("Stock", function () {
  beforeEach(function () {
    throw new TypeError("no warehouse");
  });
  it("is counted", function () {});
});
