describe("Cart", () => {
  it("starts empty", () => console.log("● not a failure"));
  describe("with a coupon", () => {
    it("takes 10% off (rounded)", () => expect(91).toBe(90));
    it.each([1, 2])("holds %i items", (count) => expect(count).toBe(1));
  });
  it("waits for the bank", () => new Promise(() => {}), 50);
});
describe("Stock", () => {
  beforeEach(() => {
    throw new TypeError("no warehouse");
  });
  it("is counted", () => {});
});
test("a title on its own", () => expect({ a: 1 }).toEqual({ a: 2 }));
