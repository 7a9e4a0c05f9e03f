#include "opforge/tiling/cost/Instructions.h"

#include "Support.h"

namespace opforge::test {
namespace {

TEST(Instructions, APartialRepeatIsASecondPassForAllColumnReductionsButSums) {
  using enum chip::Instruction;
  auto perRow = [](chip::Instruction instruction, int64_t columns) {
    return chip::cyclesOf(instruction, {F32, 9, columns}, Speeds()) -
           chip::cyclesOf(instruction, {F32, 8, columns}, Speeds());
  };
  EXPECT_EQ(perRow(MaxOfColumns, 32), 17);
  EXPECT_EQ(perRow(MaxOfColumns, 96), 34);
  EXPECT_EQ(perRow(MaxOfColumns, 128), 19);
  EXPECT_EQ(perRow(SumOfColumns, 96), perRow(SumOfColumns, 128));
}

} // namespace
} // namespace opforge::test
