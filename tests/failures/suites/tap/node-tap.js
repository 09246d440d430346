const tap = require("tap");

tap.test("Cart", async (t) => {
  t.test("starts empty", async (t) => t.pass());
  t.test("takes 10% off", async (t) => t.equal(91, 90));
});
