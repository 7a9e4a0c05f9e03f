// Fourier transforms, their windows, and the mel scale.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"

#include <numbers>

namespace opforge::npu::importer {
namespace {

Status convertDft(Node &node) {
  const Tensor &x = node.input(0);
  bool isInverse = node.getBool("inverse");
  bool isOneSided = node.getBool("onesided");
  Tensor axis =
      node.hasInput(2)
          ? node.input(2)
          : node.scalar(node.opset() < 20 ? node.getInt("axis", 1) : -2);
  Term length(node, node.hasInput(1) ? node.input(1)
                                     : node.gather(node.shapeOf(x), axis));
  if (!node.hasInput(1) && isInverse && isOneSided)
    length = (length - 1) * 2;
  Tensor y = node.op("DFT", {node.widen(x), length, axis},
                     {{"inverse", isInverse}, {"onesided", isOneSided}});
  return node.give(node.cast(y, x.dtype()));
}

Status convertStft(Node &node) {
  Tensor x = node.input(0);
  // PyTorch leaves out the last axis of a real signal.
  if (x.shape().hasRank() && x.shape().rank() == 2)
    x = node.unsqueeze(x, {2});
  Tensor window;
  if (node.hasInput(2) && !node.hasInput(3)) {
    window = node.input(2);
  } else {
    Tensor length =
        node.hasInput(3)
            ? node.reshape(node.cast(node.input(3), DType::I64), node.ints(1))
            : node.sizeOf(x, 1);
    window = node.hasInput(2)
                 ? node.reshape(node.input(2), length)
                 : node.op("Fill", {length, node.scalar(1, x.dtype())});
  }
  return node.give(node.op("Stft", {x, node.input(1), window},
                           {{"onesided", node.getBool("onesided", true)}}));
}

/// w[n] = a0 - a1 cos(2 pi n / period) + a2 cos(4 pi n / period)
Converter cosineWindow(double a0, double a1, double a2) {
  return [=](Node &node) {
    Term size = scalarTerm(node, 0, DType::I64);
    Term period = node.getBool("periodic", true) ? size : size - 1;
    Term angles = Term(node, node.countTo(size)).to(DType::F64) *
                  (2 * std::numbers::pi) / period.to(DType::F64);
    Term window = angles.apply("Cos") * -a1 + a0;
    if (a2 != 0)
      window = window + (angles * 2).apply("Cos") * a2;
    return node.give(window.to(node.getDType("output_datatype", DType::F32)));
  };
}

Status convertHammingWindow(Node &node) {
  if (node.opset() < 29)
    return cosineWindow(25.0 / 46, 21.0 / 46, 0)(node);
  return cosineWindow(node.getFloat("alpha", 0.54), node.getFloat("beta", 0.46),
                      0)(node);
}

/// A triangle for each band, from the peak of the band before it to the peak of
/// the next. Peaks are evenly spaced in log(1 + hertz / 700), and then rounded
/// down to a bin of the spectrum.
Status convertMelWeightMatrix(Node &node) {
  constexpr double kKneeHertz = 700;
  Term bands = scalarTerm(node, 0, DType::I64);
  Term length = scalarTerm(node, 1, DType::I64);
  Term rate = scalarTerm(node, 2, DType::F64);
  auto pitchOf = [&](size_t input) {
    return (scalarTerm(node, input, DType::F64) / kKneeHertz + 1).apply("Log");
  };
  auto countTo = [&](const Term &end) {
    return Term(node, node.countTo(end)).to(DType::F64);
  };
  Term lowest = pitchOf(3);
  Term step = (pitchOf(4) - lowest) / (bands + 2).to(DType::F64);
  Term band = countTo(bands);
  auto peakAt = [&](int offset) {
    Term hertz =
        (((band + offset) * step + lowest).apply("Exp") - 1) * kKneeHertz;
    return (hertz * (length + 1).to(DType::F64) / rate).apply("Floor");
  };
  Term start = peakAt(0);
  Term peak = peakAt(1);
  Term end = peakAt(2);
  Term bin = countTo(length.apply("FloorDiv", 2) + 1).unsqueeze({1});
  Term rising = (bin - start) / (peak - start).apply("Maximum", 1);
  Term falling = (end - bin) / (end - peak).apply("Maximum", 1);
  Term slopes = (bin < peak).select(rising, falling).apply("Maximum", 0);
  return node.give(bin.equals(peak)
                       .select(bin.like(1), slopes)
                       .to(node.getDType("output_datatype", DType::F32)));
}

} // namespace

void registerSignalConverters(Converters &converters) {
  converters["BlackmanWindow"] = cosineWindow(0.42, 0.5, 0.08);
  converters["DFT"] = convertDft;
  converters["HammingWindow"] = convertHammingWindow;
  converters["HannWindow"] = cosineWindow(0.5, 0.5, 0);
  converters["MelWeightMatrix"] = convertMelWeightMatrix;
  converters["STFT"] = convertStft;
}

} // namespace opforge::npu::importer
