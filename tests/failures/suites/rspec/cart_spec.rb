RSpec.describe "Cart" do
  it("starts empty") {}
  context "with a coupon" do
    it("takes 10% off") { expect(91).to eq(90) }
    [1, 2].each { |count| it("holds #{count} items") { expect(count).to be < 2 } }
  end
  it "ships abroad" do
    pending "not yet"
    raise "no ship"
  end
  it "checks twice", :aggregate_failures do
    expect(1).to eq(2)
    expect(3).to eq(4)
  end
  describe "#stock" do
    before { raise TypeError, "no warehouse" }
    it("is counted") {}
  end
end
