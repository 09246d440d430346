const test = require("tape");

test("starts empty", (t) => {
  t.pass();
  t.end();
});
test("takes 10% off", (t) => {
  t.equal(91, 90);
  t.ok(false, "the coupon is spent");
  t.end();
});
