jest.retryTimes(2, { logErrorsBeforeRetry: true });
let tries = 0;
describe("Bank", () => {
  it("answers in the end", () => expect(++tries).toBe(2));
  it("never answers", () => expect("busy").toBe("ready"));
});
