const { fails } = require("./tries");

test("comes later", () => expect(fails("later")).toBe(false));
