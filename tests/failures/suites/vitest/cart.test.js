import { beforeEach, describe, expect, it } from "vitest";

let tries = 0;
describe("Cart", () => {
  it("starts empty", () => {});
  describe("with a coupon", () => {
    it("takes 10% off (rounded)", () => expect(91).toBe(90));
  });
  it("waits for the bank", () => new Promise(() => {}), 50);
  it("answers in the end", () => expect(++tries).toBe(2), { retry: 2 });
  it("never answers", () => expect("busy").toBe("ready"), { retry: 2 });
});
describe("Stock", () => {
  beforeEach(() => {
    throw new TypeError("no warehouse");
  });
  it("is counted", () => {});
  it("is moved", () => {});
});
