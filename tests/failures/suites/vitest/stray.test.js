import { expect, it } from "vitest";

it("leaves a rejection behind", async () => {
  Promise.reject(new Error("nobody listens"));
  await new Promise((done) => setTimeout(done, 20));
});
it("adds", () => expect(1 + 1).toBe(3));
