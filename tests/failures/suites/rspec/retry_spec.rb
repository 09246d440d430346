require "rspec/retry"

RSpec.configure do |config|
  config.verbose_retry = true
  config.display_try_failure_messages = true
end
RSpec.describe "Bank", retry: 2 do
  tries = 0
  it("answers in the end") { expect(tries += 1).to eq(2) }
  it("never answers") { expect("busy").to eq("ready") }
end
