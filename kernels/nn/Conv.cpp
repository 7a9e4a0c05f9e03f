// Describes a convolution to oneDNN.

#include "opforge/tiling/ops/nn/Conv.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/nn/OneDnn.h"
#include "opforge/kernels/nn/Tuning.h"
#include "opforge/kernels/product/ProductKernel.h"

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
dnnl::primitive_desc
choose(const ConvLoops &loops, dnnl::algorithm algorithm, const DnnPart &part,
       const dnnl::primitive_attr &attributes, const dnnl::engine &engine) {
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
         part.bias.layout, result, withAxes({}, loops, &WindowAxis::stride),
         gaps, withAxes({}, loops, &WindowAxis::low), high},
        attributes, engine, mayFail);
  };
  if (loops.operands.result.blocking)
    for (const Desc &weights : {part.weights.layout, part.weights.anyLayout()})
      if (auto chosen = in(part.source.layout, weights, part.result.layout,
                           /*mayFail=*/true);
          isTuned(chosen))
        return chosen;
  // Its own layouts are faster than plain ones by more than the reorders cost.
  return in(part.source.anyLayout(), part.weights.anyLayout(),
            part.result.anyLayout(), /*mayFail=*/false);
}

/// The positions that `windows` read. `axis` becomes that stretch alone.
Range narrowToWindows(WindowAxis &axis, Range windows) {
  if (windows.size() == axis.windows)
    return {0, axis.positions};
  int64_t first = windows.begin * axis.stride - axis.low;
  Range padded{first, first + axis.span(windows.size())};
  Range read = padded.intersect({0, axis.positions});
  axis.windows = windows.size();
  axis.positions = read.size();
  axis.low = read.begin - padded.begin;
  axis.high = padded.end - read.end;
  return read;
}

/// The images, the groups or else the output channels, and the first spatial
/// axis of the result.
CutAxes axesToCut(const ConvLoops &loops, const DnnPart &whole) {
  // A multiple of each block of channels that oneDNN is shown.
  constexpr int64_t kChannelStep = 16;
  int64_t groupStep =
      kChannelStep / std::gcd(kChannelStep, std::gcd(loops.inputChannels,
                                                     loops.outputChannels));
  const WindowAxis &first = loops.axes.front();
  // A part whose windows all lay in the padding would have no source.
  bool canCutRows =
      !loops.isTransposed && std::max(first.low, first.high) < first.span();
  int64_t rows = whole.result.layout.data.dims[kFirstSpatialAxis];
  return {CutAxis{loops.images},
          loops.groups > 1 ? CutAxis{loops.groups, groupStep}
                           : CutAxis{loops.outputChannels, kChannelStep},
          CutAxis{rows, canCutRows ? 1 : rows}};
}

/// The time of a part of these sizes, counted in products.
double costOfPart(const ConvLoops &loops, const DnnPart &whole,
                  const CutSizes &sizes) {
  CutAxes axes = axesToCut(loops, whole);
  auto shareOf = [&](size_t axis) {
    return static_cast<double>(sizes[axis]) /
           static_cast<double>(axes[axis].size);
  };
  auto elementsOf = [](const DnnView &view) {
    return static_cast<double>(product(view.layout.dims()));
  };
  auto [images, channels, rows] =
      std::array{shareOf(0), shareOf(1), shareOf(2)};
  double source = elementsOf(whole.source) * images * rows *
                  (loops.groups > 1 ? channels : 1);
  double weights = elementsOf(whole.weights) * channels;
  double result = elementsOf(whole.result) * images * channels * rows;
  auto terms = static_cast<double>(
      product(withAxes({loops.inputChannels}, loops, &WindowAxis::taps)));
  bool isContiguous =
      rows == 1 && (channels == 1 || sizes[0] <= nn_tuning::kMostImagesApart);
  bool isReordered = !isContiguous || !loops.operands.result.blocking;
  return result * terms + nn_tuning::kReadCost * (source + weights) +
         (isReordered ? nn_tuning::kReorderCost * (source + result) : 0);
}

DnnPart partOfConv(const ConvLoops &loops, DnnPart part, const CutBox &box) {
  auto [images, channels, rows] = box;
  part.source = part.source.narrowed(0, images);
  part.weights = part.weights.narrowed(0, channels);
  Range outputs = channels;
  if (loops.groups > 1) {
    outputs = {channels.begin * loops.outputChannels,
               channels.end * loops.outputChannels};
    part.source = part.source.narrowed(1, {channels.begin * loops.inputChannels,
                                           channels.end * loops.inputChannels});
  }
  part.bias = part.bias.narrowed(0, outputs);
  part.result = part.result.narrowed(0, images)
                    .narrowed(1, outputs)
                    .narrowed(kFirstSpatialAxis, rows);
  ConvLoops own = loops;
  if (!loops.isTransposed)
    part.source = part.source.narrowed(kFirstSpatialAxis,
                                       narrowToWindows(own.axes.front(), rows));
  part.choose = [own](const auto &...rest) {
    return own.isTransposed
               ? choose<dnnl::deconvolution_forward>(
                     own, dnnl::algorithm::deconvolution_direct, rest...)
               : choose<dnnl::convolution_forward>(
                     own, dnnl::algorithm::convolution_direct, rest...);
  };
  return part;
}

std::vector<DnnPart> cutConv(const ConvLoops &loops, const DnnPart &whole,
                             int threads) {
  CutAxes axes = axesToCut(loops, whole);
  auto cost = std::bind_front(costOfPart, std::cref(loops), std::cref(whole));
  std::vector<DnnPart> parts;
  Cut cut(axes, threads, cost);
  for (int64_t index = 0; index < cut.size(); ++index) {
    auto [images, channels, rows] = cut[index];
    bool takesImagesApart = loops.operands.result.blocking &&
                            channels.size() < axes[1].size &&
                            images.size() <= nn_tuning::kMostImagesApart;
    int64_t step = takesImagesApart ? 1 : images.size();
    for (int64_t first = images.begin; first < images.end; first += step)
      parts.push_back(partOfConv(loops, whole,
                                 {Range{first, first + step}, channels, rows}));
  }
  return parts;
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
  problem.cut = std::bind_front(cutConv, std::cref(loops));
  return problem;
}

} // namespace

std::unique_ptr<Kernel> makeConvKernel(const Plan &plan) {
  if (std::unique_ptr<Kernel> own = findProductKernel({plan, plan}))
    return own;
  return makeDnnKernel(plan, describeConv);
}

} // namespace opforge
