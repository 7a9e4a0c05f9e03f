#include "RandomGraph.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace opforge::fuzzing {
namespace {

constexpr int64_t kMostOps = 12;
constexpr int64_t kMostElements = 3000;
/// Its square, and a sum of `kMostElements` of it, are exact in f32.
constexpr float kLargest = 1000;
constexpr std::array kModes{"constant", "edge", "reflect", "symmetric",
                            "circular"};

int64_t countOf(const Index &shape) {
  return shape[0] * shape[1] * shape[2] * shape[3];
}

int64_t offsetOf(const Index &at, const Index &shape) {
  return ((at[0] * shape[1] + at[1]) * shape[2] + at[2]) * shape[3] + at[3];
}

bool isInside(const Index &at, const Index &shape) {
  return std::ranges::equal(at, shape, [](int64_t position, int64_t size) {
    return position >= 0 && position < size;
  });
}

void forEach(const Index &shape, const std::function<void(Index)> &visit) {
  for (int64_t n = 0; n < shape[0]; ++n)
    for (int64_t c = 0; c < shape[1]; ++c)
      for (int64_t h = 0; h < shape[2]; ++h)
        for (int64_t w = 0; w < shape[3]; ++w)
          visit({n, c, h, w});
}

Image tabulate(const Index &shape, const std::function<float(Index)> &element) {
  Image image{.shape = shape};
  forEach(shape, [&](Index at) { image.elements.push_back(element(at)); });
  return image;
}

std::string typeOf(std::span<const int64_t> shape,
                   std::string_view element = "f32") {
  return fmt::format("tensor<{}x{}>", fmt::join(shape, "x"), element);
}

std::string list(const std::vector<Image> &images, std::string Image::*field) {
  std::vector<std::string> texts;
  std::ranges::transform(images, std::back_inserter(texts), field);
  return fmt::format("{}", fmt::join(texts, ", "));
}

/// Where a padded position reads. Outside the shape for the constant.
Index sourceOf(Index at, const Ints &pads, const Index &shape,
               std::string_view mode) {
  for (size_t axis = 0; axis < at.size(); ++axis) {
    int64_t size = shape[axis];
    int64_t &position = at[axis] -= pads[2 * axis];
    int64_t repeated = mode == "symmetric" ? 1 : 0;
    if (mode == "edge")
      position = std::clamp<int64_t>(position, 0, size - 1);
    else if (mode == "circular")
      position = (position + size) % size;
    else if (mode != "constant" && position < 0)
      position = -position - repeated;
    else if (mode != "constant" && position >= size)
      position = 2 * size - 2 + repeated - position;
  }
  return at;
}

Index broadcastTo(Index at, const Index &shape) {
  std::ranges::transform(at, shape, at.begin(), std::modulus());
  return at;
}

} // namespace

float &Image::operator[](const Index &at) {
  return elements[offsetOf(at, shape)];
}
float Image::operator[](const Index &at) const {
  return elements[offsetOf(at, shape)];
}

RandomGraph::RandomGraph(FuzzedDataProvider &bytes)
    : bytes(bytes), isDynamic(bytes.ConsumeBool()) {
  constexpr std::array kOps{&RandomGraph::pad,    &RandomGraph::padGradient,
                            &RandomGraph::slice,  &RandomGraph::transpose,
                            &RandomGraph::concat, &RandomGraph::throughBlocks,
                            &RandomGraph::unary,  &RandomGraph::binary,
                            &RandomGraph::reduce, &RandomGraph::convolve,
                            &RandomGraph::pool};
  images.push_back(argument({pick(1, 2), pick(1, 35), pick(1, 6), pick(1, 7)}));
  for (int64_t count = pick(1, kMostOps); count > 0; --count) {
    Image x = images[images.size() - pick(1, std::ssize(images))];
    Image y = (this->*kOps[pick(0, std::ssize(kOps) - 1)])(x);
    bool isSmall = countOf(y.shape) <= kMostElements &&
                   std::ranges::all_of(y.elements, [](float element) {
                     return std::abs(element) <= kLargest;
                   });
    if (isSmall)
      images.push_back(y);
    if (!isSmall || count == 1 || pick(0, 7) == 7)
      results.push_back(y);
  }
}

std::string RandomGraph::source() const {
  std::vector<std::string> parameters;
  std::ranges::transform(arguments, std::back_inserter(parameters),
                         [](const Image &x) { return x.name + ": " + x.type; });
  return fmt::format(
      "func.func @main({0}) -> ({1}) {{\n{2}  return {3} : {1}\n}}\n",
      fmt::join(parameters, ", "), list(results, &Image::type), body,
      list(results, &Image::name));
}

Image RandomGraph::noise(const Index &shape) {
  Image image = tabulate(shape, [&](Index) {
    noiseState = noiseState * 1664525 + 1013904223;
    return static_cast<float>((noiseState >> 16) % 5) - 2;
  });
  image.name = nextName();
  return image;
}

Image RandomGraph::argument(const Index &shape) {
  Image image = noise(shape);
  // Formats are chosen only where the channels are known.
  image.type =
      isDynamic ? fmt::format("tensor<?x{}x?x?xf32>", shape[1]) : typeOf(shape);
  return arguments.emplace_back(std::move(image));
}

Image RandomGraph::constant(const Index &shape, const Ints &declared) {
  Image image = noise(shape);
  image.type = typeOf(declared);
  body += fmt::format(
      "  {} = arith.constant dense<\"0x{:02X}\"> : {}\n", image.name,
      fmt::join(std::as_bytes(std::span(image.elements)), ""), image.type);
  return image;
}

Image RandomGraph::indices(const Ints &values) {
  Image image{.name = nextName(),
              .type = typeOf(Ints{std::ssize(values)}, "i64")};
  body += fmt::format("  {} = arith.constant dense<{}> : {}\n", image.name,
                      values, image.type);
  return image;
}

Image RandomGraph::emit(std::string_view op, const std::vector<Image> &operands,
                        std::string_view attributes, Image result) {
  result.name = nextName();
  result.type = "tensor<*xf32>";
  body += fmt::format("  {} = \"npu.{}\"({}) {{{}}} : ({}) -> {}\n",
                      result.name, op, list(operands, &Image::name), attributes,
                      list(operands, &Image::type), result.type);
  return result;
}

Image RandomGraph::pad(const Image &x) {
  std::string_view mode = kModes[pick(0, 4)];
  Ints pads;
  Index shape = x.shape;
  for (int64_t &size : shape) {
    int64_t most = std::min<int64_t>(size - 1, 2);
    pads.insert(pads.end(), {pick(0, most), pick(0, most)});
    size += pads.back() + pads[pads.size() - 2];
  }
  return emit("pad_v3", {x, indices(pads)}, fmt::format("mode = \"{}\"", mode),
              tabulate(shape, [&](Index at) {
                at = sourceOf(at, pads, x.shape, mode);
                return isInside(at, x.shape) ? x[at] : 0;
              }));
}

Image RandomGraph::padGradient(const Image &x) {
  std::string_view mode = kModes[pick(0, 4)];
  Ints pads;
  Index shape = x.shape;
  for (int64_t &size : shape) {
    int64_t most = (size - 1) / 3;
    pads.insert(pads.end(), {pick(0, most), pick(0, most)});
    size -= pads.back() + pads[pads.size() - 2];
  }
  Image sums = tabulate(shape, [](Index) { return 0; });
  forEach(x.shape, [&](Index at) {
    if (Index source = sourceOf(at, pads, shape, mode); isInside(source, shape))
      sums[source] += x[at];
  });
  return emit("pad_v3_grad", {x, indices(pads)},
              fmt::format("mode = \"{}\"", mode), sums);
}

Image RandomGraph::slice(const Image &x) {
  constexpr std::array<int64_t, 4> kSteps{1, 2, -1, -3};
  Ints begins;
  Ints ends;
  Ints steps;
  Index shape = x.shape;
  for (int64_t &size : shape) {
    int64_t step = steps.emplace_back(kSteps[pick(0, 3)]);
    int64_t skipped = pick(0, size - 1);
    begins.push_back(step > 0 ? skipped : size - 1 - skipped);
    ends.push_back(step * kMostElements * 2);
    size = (size - 1 - skipped) / std::abs(step) + 1;
  }
  return emit("strided_slice",
              {x, indices(begins), indices(ends), indices(steps)}, "",
              tabulate(shape, [&](Index at) {
                for (size_t axis = 0; axis < at.size(); ++axis)
                  at[axis] = begins[axis] + at[axis] * steps[axis];
                return x[at];
              }));
}

Image RandomGraph::transpose(const Image &x) {
  Ints order{0, 1, 2, 3};
  for (int64_t count = pick(0, 23); count > 0; --count)
    std::ranges::next_permutation(order);
  Index shape{x.shape[order[0]], x.shape[order[1]], x.shape[order[2]],
              x.shape[order[3]]};
  return emit("transpose", {x, indices(order)}, "",
              tabulate(shape, [&](Index at) {
                Index source{};
                for (size_t axis = 0; axis < at.size(); ++axis)
                  source[order[axis]] = at[axis];
                return x[source];
              }));
}

Image RandomGraph::concat(const Image &x) {
  int64_t axis = pick(0, 3);
  Index shape = x.shape;
  shape[axis] = pick(0, 3);
  Image y = shape[axis] == 0 ? x : argument(shape);
  shape[axis] = x.shape[axis] + y.shape[axis];
  return emit("concat", {x, y}, fmt::format("axis = {}", axis),
              tabulate(shape, [&](Index at) {
                if (at[axis] < x.shape[axis])
                  return x[at];
                at[axis] -= x.shape[axis];
                return y[at];
              }));
}

Image RandomGraph::throughBlocks(const Image &x) {
  std::string_view format = std::array{"NC1HWC0", "FRACTAL_Z"}[pick(0, 1)];
  Image blocked =
      emit("trans_data", {x},
           fmt::format(R"(src_format = "NCHW", dst_format = "{}", c0 = {})",
                       format, 8 * pick(1, 2)),
           x);
  return emit("trans_data", {blocked},
              fmt::format(R"(src_format = "{}", dst_format = "NCHW")", format),
              x);
}

Image RandomGraph::unary(const Image &x) {
  bool negates = bytes.ConsumeBool();
  return emit(negates ? "neg" : "relu", {x}, "",
              tabulate(x.shape, [&](Index at) {
                return negates ? -x[at] : std::max(x[at], 0.0F);
              }));
}

Image RandomGraph::binary(const Image &x) {
  Index shape = x.shape;
  for (int64_t &size : shape)
    size = bytes.ConsumeBool() ? 1 : size;
  int64_t origin = pick(0, 2);
  auto twin = std::ranges::find(images, x.shape, &Image::shape);
  Image y = *twin;
  if (origin > 0)
    y = origin == 1 ? argument(shape)
                    : constant(shape, {shape.begin(), shape.end()});
  int64_t op = pick(0, 3);
  return emit(std::array{"add", "sub", "mul", "maximum"}[op], {x, y}, "",
              tabulate(x.shape, [&](Index at) {
                float a = x[at];
                float b = y[broadcastTo(at, y.shape)];
                return std::array{a + b, a - b, a * b, std::max(a, b)}[op];
              }));
}

Image RandomGraph::reduce(const Image &x) {
  Ints axes;
  Index shape = x.shape;
  for (int64_t mask = pick(1, 15), axis = 0; axis < 4; ++axis)
    if ((mask >> axis & 1) != 0)
      shape[axes.emplace_back(axis)] = 1;
  bool sums = bytes.ConsumeBool();
  Image y = tabulate(shape, [&](Index) { return sums ? 0 : -INFINITY; });
  forEach(x.shape, [&](Index at) {
    float &kept = y[broadcastTo(at, shape)];
    kept = sums ? kept + x[at] : std::max(kept, x[at]);
  });
  return emit(sums ? "reduce_sum" : "reduce_max", {x, indices(axes)},
              "keep_dims = true", y);
}

Image RandomGraph::convolve(const Image &x) {
  // Beyond this, a sum might round, and would take long.
  constexpr int64_t kMostChannels = 80;
  auto [batch, channels, height, width] = x.shape;
  if (channels > kMostChannels)
    return unary(x);
  int64_t halo = pick(0, 1);
  int64_t stride = pick(1, 2);
  int64_t groups = pick(0, 3) == 3 ? channels : 1;
  int64_t outputs = groups > 1 ? channels : pick(1, 20);
  Index taps{outputs, channels / groups, 2 * halo + 1, 2 * halo + 1};
  Image filter = constant(taps, {taps.begin(), taps.end()});
  Image bias = constant({1, outputs, 1, 1}, {outputs});
  Index shape{batch, outputs, (height - 1) / stride + 1,
              (width - 1) / stride + 1};
  return emit("conv2d", {x, filter, bias},
              fmt::format("strides = array<i64: {0}, {0}>, groups = {1}, "
                          "pads = array<i64: {2}, {2}, {2}, {2}>",
                          stride, groups, halo),
              tabulate(shape, [&](Index at) {
                float sum = bias.elements[at[1]];
                forEach({1, taps[1], taps[2], taps[3]}, [&](Index tap) {
                  Index source{at[0], groups > 1 ? at[1] : tap[1],
                               at[2] * stride + tap[2] - halo,
                               at[3] * stride + tap[3] - halo};
                  tap[0] = at[1];
                  sum +=
                      isInside(source, x.shape) ? x[source] * filter[tap] : 0;
                });
                return sum;
              }));
}

Image RandomGraph::pool(const Image &x) {
  return emit("max_pool", {x},
              "ksize = array<i64: 3, 3>, strides = array<i64: 1, 1>, "
              "pads = array<i64: 1, 1, 1, 1>",
              tabulate(x.shape, [&](Index at) {
                float largest = x[at];
                forEach({1, 1, 3, 3}, [&](Index tap) {
                  Index source{at[0], at[1], at[2] + tap[2] - 1,
                               at[3] + tap[3] - 1};
                  if (isInside(source, x.shape))
                    largest = std::max(largest, x[source]);
                });
                return largest;
              }));
}

} // namespace opforge::fuzzing
