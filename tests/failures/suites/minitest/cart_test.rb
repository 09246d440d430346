require "minitest/autorun"

module Shop
  class CartTest < Minitest::Test
    def test_starts_empty; end
    def test_takes_ten_off = assert_equal(90, 91)
    def test_counts_stock = raise(TypeError, "no warehouse")
    def test_ships_abroad = skip("not yet")
  end
end

describe "Till" do
  it("opens at nine") { _(10).must_equal 9 }
end
