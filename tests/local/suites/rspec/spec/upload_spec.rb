RSpec.describe "Upload" do
  it("resumes after a reset") { expect(fails("flake")).to be false }
  it("starts") { expect(fails("sibling")).to be false }
end
