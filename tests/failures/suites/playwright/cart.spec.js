const { expect, test } = require("@playwright/test");

test.describe("Cart", () => {
  test("starts empty", () => {});
  test("takes 10% off (rounded) @smoke", async () => {
    await test.step("pay", () => expect(91).toBe(90));
  });
  test("answers in the end", ({}, info) => expect(info.retry).toBe(1));
});
test("waits for the bank", () => new Promise(() => {}));
