#include "opforge/tiling/Window.h"

#include "Support.h"

namespace opforge::test {
namespace {

constexpr int64_t kFill = -1;

/// The input position of each element of a piece with one axis.
Ints sourcesOf(const MapPiece &piece) {
  Ints sources;
  for (const Segment &segment : piece.axes.front().segments)
    for (int64_t index = 0; index < segment.length; ++index)
      sources.push_back(
          segment.isFill ? kFill : segment.offset + index * segment.stride);
  return sources;
}

TEST(Window, SlicesOfSlicesPickWhatIndexingDoes) {
  Random random(7);
  for (int trial = 0; trial < 2000 && !HasFailure(); ++trial) {
    Ints expected(random.between(0, 12));
    std::iota(expected.begin(), expected.end(), 0);
    Window window({std::ssize(expected)});
    for (int depth = 0; depth < 3; ++depth) {
      int64_t start = random.between(-6, 15);
      int64_t step = random.between(-3, 3);
      Ints picked(random.between(0, 14));
      for (int64_t index = 0; index < std::ssize(picked); ++index) {
        int64_t position = start + index * step;
        picked[index] = position >= 0 && position < std::ssize(expected)
                            ? expected[position]
                            : kFill;
      }
      expected = picked;
      window.slice(0, start, std::ssize(picked), step);
      EXPECT_EQ(sourcesOf(window.placeIn({14})), expected);
    }
  }
}

TEST(Window, PermutesRepeatsAndPlaces) {
  MapPiece piece = Window({4, 6}, 2)
                       .slice(0, 3, 4, -1)
                       .slice(1, 2, 3)
                       .permute({1, 0})
                       .insertAxis(0, 2)
                       .placeIn({2, 4, 5}, {0, 1, 1}, 3);
  EXPECT_EQ((StridedMap{F32, {piece}}.describeAxes(0)),
            (std::vector<std::string>{"copy 2 from 0 step 0", "copy 3 from 2",
                                      "copy 4 from 18 step -6"}));
  EXPECT_EQ(std::tuple(piece.input, piece.output, piece.outputOffset),
            std::tuple(2, 3, 6));
  EXPECT_EQ(std::tuple(piece.axes[0].outputStride, piece.axes[1].outputStride),
            std::tuple(20, 5));
}

TEST(Window, RefusesBadArguments) {
  EXPECT_THROW(Window({-1}), std::invalid_argument);
  EXPECT_THROW(Window({4}).slice(1, 0, 1), std::invalid_argument);
  EXPECT_THROW(Window({4}).slice(0, 0, -1), std::invalid_argument);
  EXPECT_THROW(Window({4}).slice(0, 0, 3, INT64_MAX), std::invalid_argument);
  EXPECT_THROW(Window({4, 2}).permute({0, 0}), std::invalid_argument);
  EXPECT_THROW(Window({4}).insertAxis(2), std::invalid_argument);
  EXPECT_THROW(Window({4}).placeIn({4}, {1}), std::invalid_argument);
  EXPECT_THROW(Window({4}).placeIn({4, 1}), std::invalid_argument);
}

} // namespace
} // namespace opforge::test
