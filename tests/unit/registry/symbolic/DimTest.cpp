#include "Support.h"

namespace opforge::test {
namespace {

constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr Dim kUnknown = Dim::unknown();

TEST(Dim, DividesAsPythonDoes) {
  EXPECT_TRUE(floorDiv(-7, 2).is(-4));
  EXPECT_TRUE(floorDiv(7, -2).is(-4));
  EXPECT_TRUE(ceilDiv(7, 2).is(4));
  EXPECT_TRUE(ceilDiv(-7, 2).is(-3));
  EXPECT_TRUE(ceilDiv(kMax, 2).is(int64_t{1} << 62));
  EXPECT_TRUE(mod(-7, 3).is(2));
  EXPECT_TRUE(mod(7, -3).is(-2));
}

TEST(Dim, UnknownPropagatesExceptThroughZeroProducts) {
  for (Dim result : {kUnknown + 1, 1 - kUnknown, kUnknown * 2,
                     floorDiv(kUnknown, 2), min(kUnknown, 3), max(3, kUnknown)})
    EXPECT_EQ(toString(result), "?");
  EXPECT_TRUE((kUnknown * 0).is(0));
}

TEST(Dim, OverflowSticksAndRefutesEveryComparison) {
  for (Dim result : {Dim(kMax) + 1, Dim(kMax) * 2, -(Dim(-kMax) - 1),
                     floorDiv(1, 0), mod(kUnknown, 0)}) {
    EXPECT_TRUE((result + kUnknown).isInvalid());
    EXPECT_TRUE((result * 0).isInvalid());
    EXPECT_TRUE((result >= 0 || result < 0).isRefuted());
  }
}

TEST(Condition, HasThreeValues) {
  Condition open = kUnknown == 1;
  EXPECT_FALSE(open.isProven() || open.isRefuted());
  EXPECT_TRUE((open || Dim(1) == 1).isProven());
  EXPECT_TRUE((open && Dim(1) != 1).isRefuted());
  EXPECT_FALSE((open && Dim(1) <= 1).isProven());
}

TEST(Shape, MeetKeepsWhatEitherKnows) {
  EXPECT_EQ(toString(meet({2, kUnknown}, {kUnknown, 3}).value()), "[2, 3]");
  EXPECT_EQ(toString(meet(Shape::unranked(), {kUnknown}).value()), "[?]");
  EXPECT_FALSE(meet({2}, {3}));
  EXPECT_FALSE(meet({2}, {2, 1}));
}

TEST(Shape, JoinKeepsWhatBothKnow) {
  EXPECT_EQ(toString(join({2, 3}, {2, 4})), "[2, ?]");
  EXPECT_EQ(toString(join({2, 3}, Shape())), "[*]");
}

TEST(Shape, MarkersRoundTrip) {
  for (const Ints &sizes : {Ints{}, Ints{-2}, Ints{-1, 0, 4}})
    EXPECT_EQ(Shape::fromSizes(sizes).toSizes(), sizes);
}

} // namespace
} // namespace opforge::test
