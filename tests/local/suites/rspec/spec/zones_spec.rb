RSpec.describe "Zones" do
  it("come later") { expect(fails("later")).to be false }
end
