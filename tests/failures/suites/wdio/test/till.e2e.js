const fs = require("node:fs");

describe("Till", () => {
  it("opens", () => {
    if (fs.existsSync("tried")) return;
    fs.writeFileSync("tried", "");
    throw new Error("the drawer is stuck");
  });
});
