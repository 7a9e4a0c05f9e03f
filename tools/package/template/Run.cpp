// Runs the graph on .npy files, and checks its results.

#include "Npy.h"

#include <cmath>
#include <cstring>
#include <iostream>
#include <map>
#include <memory>

/// The function that model.h declares.
extern "C" const OpforgeLibrary *PACKAGE_LIBRARY();

namespace {

constexpr const char *kUsage =
    "usage: run [--input X.npy]... [--output Y.npy]... [--expect Y.npy]...\n"
    "           [--tolerance T] [--plugin P.so]...\n"
    "A float may be off by T times the largest expected one (default: 1e-3, "
    "or\n"
    "2e-2 for 16 bits). Anything else must be equal.\n";

using Flags = std::map<std::string, std::vector<std::string>>;

Flags readFlags(const std::vector<std::string> &words) {
  Flags flags{{"--input", {}},
              {"--output", {}},
              {"--expect", {}},
              {"--tolerance", {}},
              {"--plugin", {}}};
  for (size_t at = 0; at < words.size(); ++at) {
    size_t equals = words[at].find('=');
    auto flag = flags.find(words[at].substr(0, equals));
    if (flag == flags.end() ||
        (equals == std::string::npos && at + 1 == words.size()))
      throw std::runtime_error("got '" + words[at] +
                               "', expected a flag and its value\n" + kUsage);
    flag->second.push_back(equals == std::string::npos
                               ? words[++at]
                               : words[at].substr(equals + 1));
  }
  return flags;
}

void check(OpforgeStatus status) {
  if (status != OPFORGE_OK)
    throw std::runtime_error(opforge_last_error());
}

void checkCount(const Flags &flags, const std::string &flag, int64_t expected) {
  auto count = static_cast<int64_t>(flags.at(flag).size());
  if (count != expected && (count > 0 || flag == "--input"))
    throw std::runtime_error("got " + std::to_string(count) + " of " + flag +
                             ", expected " + std::to_string(expected));
}

template <typename T>
T elementAt(const npy::Array &array, size_t index) {
  T element;
  std::memcpy(&element, &array.data[index * sizeof(T)], sizeof(T));
  return element;
}

/// For a float of 16 bits, of which these many are its fraction.
double decodeHalf(int bits, int fractionBits) {
  int top = (1 << (15 - fractionBits)) - 1;
  int exponent = bits >> fractionBits & top;
  int fraction = bits & ((1 << fractionBits) - 1);
  double size = std::ldexp(fraction + (exponent > 0 ? 1 << fractionBits : 0),
                           std::max(exponent, 1) - top / 2 - fractionBits);
  if (exponent == top)
    size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 ? -size : size;
}

/// Empty unless it holds floats.
std::vector<double> toFloats(const npy::Array &array, int64_t dtype) {
  std::vector<double> floats;
  for (size_t index = 0; index < array.data.size() / array.width(); ++index) {
    if (dtype == OPFORGE_F16 || dtype == OPFORGE_BF16)
      floats.push_back(decodeHalf(elementAt<uint16_t>(array, index),
                                  dtype == OPFORGE_F16 ? 10 : 7));
    else if (dtype == OPFORGE_F32)
      floats.push_back(elementAt<float>(array, index));
    else if (dtype == OPFORGE_F64)
      floats.push_back(elementAt<double>(array, index));
  }
  return floats;
}

/// Prints how far apart the two are.
bool agree(const npy::Array &got, const npy::Array &wanted, int64_t dtype,
           double tolerance) {
  if (got.type != wanted.type || got.shape != wanted.shape) {
    std::cout << ", expected " << wanted.type << npy::toTuple(wanted.shape);
    return false;
  }
  std::vector<double> ours = toFloats(got, dtype);
  std::vector<double> theirs = toFloats(wanted, dtype);
  if (ours.empty())
    return got.data == wanted.data;
  double largest = 0;
  double error = 0;
  for (size_t index = 0; index < ours.size(); ++index) {
    double a = ours[index];
    double b = theirs[index];
    if (std::isfinite(b))
      largest = std::max(largest, std::abs(b));
    if (a != b && !(std::isnan(a) && std::isnan(b)))
      error = std::isnan(a - b) ? INFINITY : std::max(error, std::abs(a - b));
  }
  std::cout << ", off by at most " << error << " among values of up to "
            << largest;
  return error <= tolerance * largest;
}

double readTolerance(const Flags &flags, size_t width) {
  if (flags.at("--tolerance").empty())
    return width == 2 ? 2e-2 : 1e-3;
  const std::string &text = flags.at("--tolerance").back();
  char *end = nullptr;
  double tolerance = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !(tolerance >= 0))
    throw std::runtime_error("--tolerance is '" + text +
                             "', expected a number from 0");
  return tolerance;
}

/// Points into `array`.
OpforgeTensor toInput(const OpforgeModel *model, int64_t index,
                      const std::string &path, npy::Array &array) {
  OpforgeTensor tensor;
  const char *name = nullptr;
  check(opforge_model_input(model, index, &name, &tensor));
  if (array.type != npy::typeOf(tensor.dtype))
    throw std::runtime_error("'" + path + "' holds " + array.type +
                             ", expected " + npy::typeOf(tensor.dtype) +
                             " for '" + name + "'");
  if (npy::holdsPairs(tensor.dtype) && !array.shape.empty())
    array.shape.back() *= 2;
  return {tensor.dtype,
          static_cast<int64_t>(array.shape.size()),
          array.shape.data(),
          array.data.data(),
          static_cast<int64_t>(array.data.size()),
          nullptr};
}

bool run(const Flags &flags) {
  OpforgeModel *model = nullptr;
  check(opforge_model_open(PACKAGE_LIBRARY(), &model));
  std::unique_ptr<OpforgeModel, void (*)(OpforgeModel *)> closer(
      model, opforge_model_close);
  for (const std::string &path : flags.at("--plugin"))
    check(opforge_model_load_plugin(model, path.c_str()));
  int64_t numInputs = opforge_model_input_count(model);
  int64_t numOutputs = opforge_model_output_count(model);
  checkCount(flags, "--input", numInputs);
  checkCount(flags, "--output", numOutputs);
  checkCount(flags, "--expect", numOutputs);

  std::vector<npy::Array> arrays(numInputs);
  std::vector<OpforgeTensor> inputs;
  for (int64_t index = 0; index < numInputs; ++index) {
    const std::string &path = flags.at("--input")[index];
    arrays[index] = npy::read(path);
    inputs.push_back(toInput(model, index, path, arrays[index]));
  }
  // An --output may name the same file.
  std::vector<npy::Array> expected;
  for (const std::string &path : flags.at("--expect"))
    expected.push_back(npy::read(path));

  OpforgeExecutor *executor = nullptr;
  check(opforge_executor_create(model, 0, &executor));
  std::unique_ptr<OpforgeExecutor, void (*)(OpforgeExecutor *)> destroyer(
      executor, opforge_executor_destroy);
  std::vector<OpforgeTensor> outputs(numOutputs);
  check(opforge_executor_run(executor, inputs.data(), numInputs, nullptr,
                             outputs.data(), numOutputs));
  bool allAgree = true;
  for (int64_t index = 0; index < numOutputs; ++index) {
    npy::Array result = npy::Array::of(outputs[index]);
    double tolerance = readTolerance(flags, result.width());
    if (!flags.at("--output").empty())
      npy::write(flags.at("--output")[index], result);
    std::cout << "output " << index << ": " << result.type
              << npy::toTuple(result.shape);
    if (!expected.empty()) {
      bool agrees =
          agree(result, expected[index], outputs[index].dtype, tolerance);
      std::cout << (agrees ? ": agrees" : ": DIFFERS");
      allAgree &= agrees;
    }
    std::cout << "\n";
  }
  return allAgree;
}

} // namespace

int main(int argc, char **argv) {
  try {
    if (argc == 2 && std::strcmp(argv[1], "--help") == 0) {
      std::cout << kUsage;
      return 0;
    }
    if (run(readFlags({argv + 1, argv + argc})))
      return 0;
    std::cerr << "error: a result differs from what was expected\n";
  } catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << "\n";
  }
  return 1;
}
