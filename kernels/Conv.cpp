// Describes a convolution to oneDNN.

#include "opforge/tiling/Conv.h"

#include "opforge/kernels/Engines.h"
#include "opforge/kernels/OneDnn.h"

namespace opforge {
namespace {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;

/// `leading`, followed by one member of each axis.
Ints withAxes(Ints leading, const ConvLoops &loops,
              int64_t WindowAxis::*member) {
  for (const WindowAxis &axis : loops.axes)
    leading.push_back(axis.*member);
  return leading;
}

/// oneDNN has [groups, outputs, inputs, taps] in both directions.
DnnOperand describeFilter(const ConvLoops &loops) {
  Ints sizes =
      withAxes({loops.groups, loops.outputChannels, loops.inputChannels}, loops,
               &WindowAxis::taps);
  Ints strides = denseStrides(sizes);
  if (loops.isTransposed) {
    strides[1] = strides[2];
    strides[2] *= loops.outputChannels;
  }
  if (loops.groups == 1) {
    sizes.erase(sizes.begin());
    strides.erase(strides.begin());
  }
  return DnnOperand::strided(sizes, strides, product(sizes));
}

/// oneDNN's name for a blocked layout, if it has one.
std::optional<Tag> findTag(const Layout &layout, const ConvLoops &loops) {
  auto byLanes = [&](Tag eight, Tag sixteen) -> std::optional<Tag> {
    if (layout.c0 != 8 && layout.c0 != 16)
      return std::nullopt;
    return layout.c0 == 8 ? eight : sixteen;
  };
  if (layout.storage == Format::NC1HWC0)
    return byLanes(Tag::nChw8c, Tag::nChw16c);
  if (layout.storage == Format::N1C1HWC0N0 && loops.groups == 1)
    return byLanes(Tag::OIhw8i8o, Tag::OIhw16i16o);
  if (layout.storage == Format::N1C1HWC0N0 &&
      loops.inputChannels % layout.c0 == 0 &&
      loops.outputChannels % layout.c0 == 0)
    return byLanes(Tag::gOIhw8i8o, Tag::gOIhw16i16o);
  if (layout.storage == Format::N1HWCN0 && loops.groups == 1)
    return byLanes(Tag::Ohwi8o, Tag::Ohwi16o);
  if (layout.storage == Format::N1HWCN0 &&
      loops.inputChannels * loops.outputChannels == 1)
    return byLanes(Tag::Goihw8g, Tag::Goihw16g);
  return std::nullopt;
}

/// Shows oneDNN a blocked operand as it is, if that can be done.
void showBlocked(DnnOperand &operand, const ConvLoops &loops) {
  if (!operand.blocked)
    return;
  if (std::optional<Tag> tag =
          findTag(operand.blocked->blocking->layout, loops))
    operand = {operand.storedElements(),
               {operand.layout.dims(), dnnl::memory::data_type::f32, *tag}};
}

/// Whether oneDNN has generated code for it, and not just plain loops.
bool isTuned(const dnnl::primitive_desc &chosen) {
  if (!chosen)
    return false;
  std::string_view name = chosen.impl_info_str();
  return name.find("ref") == std::string_view::npos &&
         name.find("gemm:") == std::string_view::npos;
}

/// The positions that oneDNN can give. It stops short of those that one more
/// window would bring.
int64_t positionsReached(const WindowAxis &axis) {
  return std::clamp<int64_t>(axis.span(axis.windows + 1) - 1 - axis.low, 0,
                             axis.positions);
}

template <typename Primitive>
dnnl::primitive_desc choose(const ConvLoops &loops, dnnl::algorithm algorithm,
                            const DnnProblem &problem,
                            const dnnl::primitive_attr &attributes,
                            const dnnl::engine &engine) {
  Ints gaps;
  Ints high;
  for (const WindowAxis &axis : loops.axes) {
    gaps.push_back(axis.dilation - 1);
    high.push_back(loops.isTransposed ? axis.span(axis.windows) - axis.low -
                                            positionsReached(axis)
                                      : axis.high);
  }
  auto in = [&](const Desc &source, const Desc &weights, const Desc &result,
                bool mayFail) {
    return typename Primitive::primitive_desc(
        {dnnl::prop_kind::forward_inference, algorithm, source, weights,
         problem.bias.layout, result, withAxes({}, loops, &WindowAxis::stride),
         gaps, withAxes({}, loops, &WindowAxis::low), high},
        attributes, engine, mayFail);
  };
  if (loops.operands.result.blocking)
    for (const Desc &weights :
         {problem.weights.layout, problem.weights.anyLayout()})
      if (auto chosen = in(problem.source.layout, weights,
                           problem.result.layout, /*mayFail=*/true);
          isTuned(chosen))
        return chosen;
  // Its own layouts are faster than plain ones by more than the reorders cost.
  return in(problem.source.anyLayout(), problem.weights.anyLayout(),
            problem.result.anyLayout(), /*mayFail=*/false);
}

/// oneDNN computes offsets within an image in 32 bits.
Status checkSizes(const ConvLoops &loops, const DnnProblem &problem) {
  constexpr int kLimitLog2 = 29;
  int64_t largest = std::max({problem.source.elements / loops.images,
                              problem.weights.elements,
                              problem.result.elements / loops.images});
  Dim padded = 1;
  for (const WindowAxis &axis : loops.axes)
    padded = padded * std::max(axis.span(axis.windows + 1),
                               axis.low + axis.positions + axis.high);
  if (Dim size = max(padded, largest);
      !(size < int64_t{1} << kLimitLog2).isProven())
    return makeError("the filter or a padded image has {} elements, expected "
                     "fewer than 2^{} on the host",
                     size, kLimitLog2);
  return {};
}

Result<DnnProblem> describeConv(const Plan &plan) {
  const auto &loops = plan.loops.get<ConvLoops>();
  int64_t channels = loops.groups * loops.outputChannels;
  Ints x = withAxes({loops.images, loops.groups * loops.inputChannels}, loops,
                    loops.isTransposed ? &WindowAxis::windows
                                       : &WindowAxis::positions);
  Ints y = withAxes({loops.images, channels}, loops,
                    loops.isTransposed ? &WindowAxis::positions
                                       : &WindowAxis::windows);
  Ints reached = y;
  if (loops.isTransposed)
    std::ranges::transform(loops.axes, reached.begin() + kFirstSpatialAxis,
                           positionsReached);

  DnnProblem problem{
      .dtype = loops.dtype,
      .source = DnnOperand::dense(x).storedAs(loops.operands.left),
      .weights = describeFilter(loops).storedAs(loops.operands.right),
      .bias = DnnOperand::dense({loops.hasBias ? channels : 0}),
      .result = DnnOperand::strided(reached, denseStrides(y), product(y))
                    .storedAs(loops.operands.result),
      .biasRun = denseStrides(y)[1],
      .leavesResultsOut = reached != y};
  if (problem.source.elements == 0 || product(reached) == 0)
    return problem;
  OPFORGE_TRY(checkSizes(loops, problem));
  showBlocked(problem.source, loops);
  showBlocked(problem.weights, loops);
  if (!problem.leavesResultsOut)
    showBlocked(problem.result, loops);
  problem.choose = [&loops](const auto &...rest) {
    return loops.isTransposed
               ? choose<dnnl::deconvolution_forward>(
                     loops, dnnl::algorithm::deconvolution_direct, rest...)
               : choose<dnnl::convolution_forward>(
                     loops, dnnl::algorithm::convolution_direct, rest...);
  };
  return problem;
}

} // namespace

std::unique_ptr<Kernel> makeConvKernel(const Plan &plan) {
  return makeDnnKernel(plan, describeConv);
}

} // namespace opforge
