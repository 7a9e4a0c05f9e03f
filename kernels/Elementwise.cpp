// Runs binary loops. Along a row, each input is contiguous or one repeated
// element.

#include "opforge/kernels/Engines.h"
#include "opforge/kernels/SimdTargets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/Elementwise.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/Lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

using RowFunction = void (*)(std::byte *out, const std::byte *left,
                             const std::byte *right, int64_t length);

struct Addition {
  template <typename L, typename V>
  static HWY_INLINE V apply(V a, V b) {
    return L::add(a, b);
  }
};

template <typename L, bool kRepeats>
class Operand {
public:
  explicit Operand(const std::byte *data)
      : data(data), first(hn::GetLane(loadWide<L, 1>(data))) {}

  template <int64_t kCount>
  HWY_INLINE auto at(int64_t index) const {
    if constexpr (kRepeats)
      return hn::Set(WideTag<L, kCount>(), first);
    else
      return loadWide<L, kCount>(data, index);
  }

private:
  const std::byte *data;
  L::Wide first;
};

template <typename Op, typename Out, typename Left, typename Right>
void binaryRow(std::byte *out, const std::byte *leftData,
               const std::byte *rightData, int64_t length) {
  Left left(leftData);
  Right right(rightData);
  forEachVector<kLanes<Out>>(
      0, length, [&](int64_t index, auto lanes) HWY_ATTR {
        storeWide<Out>(
            Op::template apply<Out>(left.template at<lanes()>(index),
                                    right.template at<lanes()>(index)),
            out, index);
      });
}

template <typename Op, typename Out, typename Left, typename Right>
RowFunction selectSteps(const BinaryLoops::Axis &row) {
  if (row.inputStrides[0] == 0)
    return binaryRow<Op, Out, Operand<Left, true>, Operand<Right, false>>;
  if (row.inputStrides[1] == 0)
    return binaryRow<Op, Out, Operand<Left, false>, Operand<Right, true>>;
  return binaryRow<Op, Out, Operand<Left, false>, Operand<Right, false>>;
}

template <typename Op>
RowFunction selectRow(const BinaryLoops &nest) {
  using F32Lanes = PlainLanes<float>;
  auto [left, right] = nest.inputTypes;
  return withLanesOf(left == DType::F32 ? right : left, [&]<typename L>(L) {
    if constexpr (std::is_base_of_v<HalfLanes, L>) {
      if (nest.inputTypes[0] == DType::F32)
        return selectSteps<Op, F32Lanes, F32Lanes, L>(nest.axes.back());
      if (nest.inputTypes[1] == DType::F32)
        return selectSteps<Op, F32Lanes, L, F32Lanes>(nest.axes.back());
    }
    return selectSteps<Op, L, L, L>(nest.axes.back());
  });
}

class BinaryKernel : public Kernel {
public:
  BinaryKernel(const Plan &plan, RowFunction computeRow)
      : Kernel(plan), nest(plan.loops.get<BinaryLoops>()),
        computeRow(computeRow), outWidth(storageBytes(nest.outputType, 1)),
        leftWidth(storageBytes(nest.inputTypes[0], 1)),
        rightWidth(storageBytes(nest.inputTypes[1], 1)) {}

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &box) {
      compute(box, 0, args.outputs[0], 0, args.inputs[0], args.inputs[1]);
    });
    return {};
  }

private:
  /// `row` is the output's index over the axes before `axis`.
  void compute(const Box &box, size_t axis, std::byte *out, int64_t row,
               const std::byte *left, const std::byte *right) const {
    const BinaryLoops::Axis &loop = nest.axes[axis];
    int64_t leftStride = loop.inputStrides[0] * leftWidth;
    int64_t rightStride = loop.inputStrides[1] * rightWidth;
    auto [begin, end] = box[axis];
    if (axis + 1 == nest.axes.size())
      return computeRow(out + (row * loop.size + begin) * outWidth,
                        left + begin * leftStride, right + begin * rightStride,
                        end - begin);
    for (int64_t index = begin; index < end; ++index)
      compute(box, axis + 1, out, row * loop.size + index,
              left + index * leftStride, right + index * rightStride);
  }

  const BinaryLoops &nest;
  RowFunction computeRow;
  int64_t outWidth;
  int64_t leftWidth;
  int64_t rightWidth;
};

std::unique_ptr<Kernel> addKernel(const Plan &plan) {
  return std::make_unique<BinaryKernel>(
      plan, selectRow<Addition>(plan.loops.get<BinaryLoops>()));
}

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(addKernel);

std::unique_ptr<Kernel> makeAddKernel(const Plan &plan) {
  return HWY_DYNAMIC_DISPATCH(addKernel)(plan);
}

} // namespace opforge
#endif
