const { fails } = require("./tries");

describe("Upload", () => {
  test('resumes after a reset [1] "$(touch owned)"', () => expect(fails("flake")).toBe(false));
  test("starts", () => expect(fails("sibling")).toBe(false));
});
