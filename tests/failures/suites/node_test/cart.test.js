const assert = require("node:assert");
const { before, describe, it, test } = require("node:test");

describe("Cart", () => {
  it("starts empty", () => {});
  describe("with a coupon", () => {
    it("takes #10 off (rounded)", () => assert.strictEqual(91, 90));
  });
  it("waits for the bank", { timeout: 50 }, () => new Promise((done) => setTimeout(done, 200)));
  it("ships abroad", { todo: true }, () => assert.fail("not yet"));
});
describe("Stock", () => {
  before(() => {
    throw new TypeError("no warehouse");
  });
  it("is counted", () => {});
});
test("a title on its own", () => assert.ok(false, "the till is shut"));
