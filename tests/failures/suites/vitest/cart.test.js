import { beforeEach, describe, expect, it } from "vitest";

let tries = 0;
describe("Cart", () => {
  it("starts empty", () => {});
  describe("with a coupon", () => {
    it("takes 10% off (rounded)", () => expect(91).toBe(90));
  });
  it("waits for the bank", () => new Promise(() => {}), 50);
  it("answers in the end", { retry: 2 }, () => expect(++tries).toBe(2));
  it("never answers", { retry: 2 }, () => expect("busy").toBe("ready"));
});
describe("Stock", () => {
  beforeEach(() => {
    throw new TypeError("no warehouse");
  });
  it("is counted", () => {});
  it("is moved", () => {});
});
