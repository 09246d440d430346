#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

TEST(Cart, StartsEmpty) {}
TEST(Cart, TakesTenOff) { EXPECT_EQ(91, 90); }
TEST(Cart, Throws) { throw std::runtime_error("no warehouse"); }

class Holds : public testing::TestWithParam<int> {};
TEST_P(Holds, Items) { EXPECT_TRUE(GetParam() < 2); }
INSTANTIATE_TEST_SUITE_P(Sizes, Holds, testing::Values(1, 2));

template <typename T> class Price : public testing::Test {};
TYPED_TEST_SUITE(Price, testing::Types<int>);
TYPED_TEST(Price, Halves) { EXPECT_GT(TypeParam(1) / 2, 0); }

TEST(Bank, AnswersInTheEnd) {
  const char* mark = getenv("ASKED_BEFORE");
  bool asked = std::ifstream(mark).good();
  std::ofstream{mark};
  EXPECT_TRUE(asked);
}
TEST(Till, Opens) {}
TEST(Till, Crashes) { raise(SIGSEGV); }
TEST(Queue, Hangs) { sleep(100); }
