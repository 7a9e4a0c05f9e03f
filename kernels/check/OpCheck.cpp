#include "opforge/kernels/check/OpCheck.h"

#include "opforge/infershape/Infer.h"
#include "opforge/infershape/common/DataDependent.h"
#include "opforge/kernels/check/SymbolicCheck.h"
#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/registry/support/Guarded.h"
#include "opforge/tiling/Tiling.h"

#include <random>
#include <set>

namespace opforge {
namespace {

constexpr int kMostTrials = 400;
constexpr int kEnoughPassed = 24;
/// The elements that unknown sizes are kept to, in one input.
constexpr int64_t kUsualElements = 1 << 16;
/// The most in all the tensors of a trial.
constexpr int64_t kMostElements = 1 << 27;
/// Trials stop once they have handled this many.
constexpr int64_t kEnoughElements = 1 << 23;

Result<std::vector<Target>> loadTargets() {
  std::vector<Target> targets;
  for (const std::string &name : Target::builtinNames()) {
    OPFORGE_ASSIGN(targets.emplace_back(), Target::load(name));
  }
  // The others give a small tensor a single tile.
  Target eager = Target::host();
  eager.name = "a host that cuts small tiles";
  eager.cores = 7;
  eager.minBytesPerCore = 1;
  targets.push_back(std::move(eager));
  return targets;
}

/// Makes up inputs. It avoids the standard distributions, so a seed means the
/// same with every compiler.
class Sampler {
public:
  explicit Sampler(uint64_t seed) : engine(seed) {}

  int64_t below(int64_t limit) {
    return static_cast<int64_t>(engine() % limit);
  }

  /// Ops want their inputs' sizes related, so most trials share sizes between
  /// inputs.
  void startTrial(int trial) {
    constexpr int kMostRank = 6;
    rank = below(kMostRank + 1);
    areSizesShared = trial < 2 || trial % 3 != 0;
    bool areAllEqual = trial < 2 || trial % 6 == 1;
    int64_t common = trial < 2 ? trial : size();
    for (int64_t &shared : sizesFromEnd)
      shared = areAllEqual ? common : size();
  }

  Result<TensorDesc> tensor(const TensorDesc &known) {
    Shape pattern =
        known.shape.hasRank()
            ? known.shape
            : Shape::ofRank(areSizesShared ? rank : below(rank + 1));
    Ints sizes = pattern.toSizes();
    std::vector<size_t> open;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (pattern[axis].isConstant())
        continue;
      open.push_back(axis);
      sizes[axis] =
          areSizesShared ? sizesFromEnd[sizes.size() - 1 - axis] : size();
    }
    shrink(sizes, open);
    Shape shape = Shape::fromSizes(sizes);
    if (!known.blocking)
      return TensorDesc{known.dtype, std::move(shape)};
    return TensorDesc::inLayout(known.dtype, shape, known.blocking->layout,
                                known.blocking->storage);
  }

  /// Numbers from `least` to `most`, which every type holds if they are 0 or 1.
  /// Others that it cannot hold become 0.
  Bytes data(const TensorDesc &desc, int64_t least, int64_t most,
             double scale = 1) {
    std::vector<uint64_t> pool;
    for (int64_t number = least; number <= most; ++number) {
      bool isFloat = kindOf(desc.dtype) == DTypeKind::Float;
      Result<uint64_t> bits =
          encodeScalar(isFloat ? Scalar(static_cast<double>(number) * scale)
                               : Scalar(number),
                       desc.dtype);
      pool.push_back(bits.ok() ? *bits : 0);
    }
    Bytes bytes(desc.numBytes());
    for (int64_t index = 0, count = desc.numStored(); index < count; ++index)
      storeElement(bytes.data(), index, desc.dtype,
                   pool[below(std::ssize(pool))]);
    return bytes;
  }

private:
  /// Mostly short, and otherwise around the widths of vectors, blocks and
  /// tiles.
  int64_t size() {
    constexpr std::array kLong{15, 16, 17, 31, 32, 33, 64, 130, 257, 1100};
    return below(3) == 0 ? kLong[below(kLong.size())] : below(10);
  }

  void shrink(Ints &sizes, const std::vector<size_t> &open) {
    constexpr int64_t kNeverShrunk = 3;
    while (
        !open.empty() &&
        !(Shape::fromSizes(sizes).numElements() <= kUsualElements).isProven()) {
      size_t axis = *std::ranges::max_element(
          open, {}, [&](size_t index) { return sizes[index]; });
      if (sizes[axis] <= kNeverShrunk)
        break;
      sizesFromEnd[sizes.size() - 1 - axis] = sizes[axis] /= 2;
    }
  }

  std::mt19937_64 engine;
  int64_t rank = 0;
  bool areSizesShared = false;
  std::array<int64_t, kMaxRank> sizesFromEnd{};
};

/// Whether `real`, which is static but for a data-dependent dim, is a tensor
/// that `claim` describes.
bool agrees(const TensorDesc &real, const TensorDesc &claim) {
  auto isSame = [](Dim value, Dim claimed) {
    return !claimed.isConstant() || !value.isConstant() ||
           value.isSameAs(claimed);
  };
  if (real.dataDependent && claim.dataDependent &&
      (real.dataDependent->most <= claim.dataDependent->most).isRefuted())
    return false;
  return conforms(real, claim) &&
         (!claim.values || !real.values ||
          std::ranges::equal(*real.values, *claim.values, isSame));
}

bool wasThrown(const Error &error) { return error.kind == Error::Kind::Thrown; }

Dim countAll(std::span<const TensorDesc> tensors) {
  Dim total = 0;
  for (const TensorDesc &tensor : tensors)
    total = total + tensor.storageShape().numElements();
  return total;
}

class OpCheck {
public:
  OpCheck(const OpContext &op, std::span<const std::byte *const> constants,
          std::vector<Target> targets, uint64_t seed)
      : op(op), constants(constants), targets(std::move(targets)),
        sampler(seed) {}

  Result<CheckSummary> run() {
    for (int trial = 0; trial < kMostTrials && summary.passed < kEnoughPassed &&
                        elementsDone < kEnoughElements;
         ++trial) {
      sampler.startTrial(trial);
      Status chosen = chooseInputs();
      if (chosen.ok() && !seen.insert(toString(real())).second)
        continue;
      Result<std::vector<TensorDesc>> outputs =
          chosen.ok() ? inferWithinLimit() : chosen.error();
      if (!outputs.ok() && !wasThrown(outputs.error())) {
        ++summary.skipped;
        summary.reasonSkipped = outputs.error().message;
      } else if (Status status = check(outputs); status.ok()) {
        ++summary.passed;
      } else {
        return makeError("fails as {}: {}", toString(real()),
                         status.error().message);
      }
    }
    return summary;
  }

private:
  OpContext real() const { return {op.getDef(), inputs, op.getAttributes()}; }
  bool needsValue(size_t input) const {
    return op.getDef().inputAt(input).needsValue;
  }

  static Status checkSize(Dim elements) {
    if ((elements <= kMostElements).isRefuted())
      return makeError("has {} elements, expected at most {} for a check",
                       elements, kMostElements);
    return {};
  }

  /// Chooses every shape, and the values that rules read.
  Status chooseInputs() {
    inputs.clear();
    data.assign(op.getInputs().size(), {});
    for (const TensorDesc &known : op.getInputs()) {
      OPFORGE_ASSIGN(inputs.emplace_back(), sampler.tensor(known));
    }
    OPFORGE_TRY(checkSize(countAll(inputs)));
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (!needsValue(index))
        continue;
      if (inputs[index].numStored() > kMaxTrackedValues)
        return makeError("'{}' has {} elements, expected at most {}",
                         op.inputName(index), inputs[index].numStored(),
                         kMaxTrackedValues);
      int64_t least = -sampler.below(2);
      data[index] = constants[index]
                        ? constantData(index)
                        : sampler.data(inputs[index], least, sampler.below(5));
      readValues(inputs[index], data[index].data());
    }
    return {};
  }

  Bytes constantData(size_t input) const {
    return {constants[input], constants[input] + inputs[input].numBytes()};
  }

  Result<std::vector<TensorDesc>> inferWithinLimit() const {
    OPFORGE_ASSIGN(std::vector<TensorDesc> outputs, inferShapes(real()));
    OPFORGE_TRY(checkSize(countWith(outputs)));
    return outputs;
  }

  /// The elements that a trial's buffers hold. A size that the shape rule
  /// should have given is reported by planning.
  Dim countWith(std::span<const TensorDesc> outputs) const {
    Result<std::vector<TensorDesc>> bounded = atBounds(op.getDef(), outputs);
    return countAll(inputs) + (bounded.ok() ? countAll(*bounded) : 0);
  }

  Status check(const Result<std::vector<TensorDesc>> &outputs) {
    OPFORGE_TRY(outputs);
    OPFORGE_TRY(checkInference(op.getInputs(), *outputs));
    OPFORGE_TRY(checkInference(partlyRevealed(), *outputs));
    for (int64_t odds : {1, 2, 3})
      OPFORGE_TRY(checkSymbolically(real(), *outputs,
                                    [&] { return sampler.below(odds) == 0; }));
    OPFORGE_ASSIGN(std::vector<Bytes> results, runKernels(*outputs));
    for (size_t index = 0; index < results.size(); ++index) {
      TensorDesc computed = (*outputs)[index];
      if (computed.dataDependent)
        continue;
      readValues(computed, results[index].data());
      if (!agrees(computed, (*outputs)[index]))
        return makeError("'{}' is inferred as {}, expected the kernel's {}",
                         op.getDef().outputAt(index), (*outputs)[index],
                         computed);
    }
    elementsDone += countWith(*outputs).value();
    return {};
  }

  /// The op's own inputs, with some of their real ranks and sizes filled in.
  std::vector<TensorDesc> partlyRevealed() {
    std::vector<TensorDesc> partial(op.getInputs().begin(),
                                    op.getInputs().end());
    for (size_t index = 0; index < partial.size(); ++index) {
      if (partial[index].blocking)
        continue;
      Shape &shape = partial[index].shape;
      if (!shape.hasRank())
        shape = Shape::ofRank(inputs[index].shape.rank());
      for (size_t axis = 0; axis < shape.rank(); ++axis)
        if (sampler.below(2) == 0)
          shape[axis] = inputs[index].shape[axis];
    }
    return partial;
  }

  Status checkInference(std::span<const TensorDesc> vague,
                        const std::vector<TensorDesc> &outputs) const {
    Result<std::vector<TensorDesc>> claims =
        inferShapes({op.getDef(), vague, op.getAttributes()});
    if (!claims.ok())
      return makeError("the shape rule refuses {}, expected it to accept what "
                       "may be valid: {}",
                       fmt::join(vague, ", "), claims.error().message);
    if (!std::ranges::equal(outputs, *claims, agrees))
      return makeError("from {} the shape rule infers {}, expected what agrees "
                       "with the real {}",
                       fmt::join(vague, ", "), fmt::join(*claims, ", "),
                       fmt::join(outputs, ", "));
    return {};
  }

  struct DataRanges {
    /// For the types that may hold indices.
    Interval indices;
    Interval others;
  };

  void chooseData(DataRanges ranges) {
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (needsValue(index))
        continue;
      auto [least, most] = DTypeSet::indices().contains(inputs[index].dtype)
                               ? ranges.indices
                               : ranges.others;
      data[index] = constants[index] ? constantData(index)
                                     : sampler.data(inputs[index], least, most,
                                                    least < 0 ? 1 / 17.0 : 1);
    }
  }

  /// A kernel may refuse data, such as an index out of range or a divisor of 0.
  /// It is then given smaller indices, and at last plain data throughout.
  Result<std::vector<Bytes>>
  runKernels(const std::vector<TensorDesc> &outputs) {
    std::optional<Error> firstError;
    constexpr Interval kVaried{-100, 100};
    for (DataRanges ranges : {DataRanges{kVaried, kVaried},
                              {{0, 14}, kVaried},
                              {{0, 1}, kVaried},
                              {{0, 0}, kVaried},
                              {{0, 0}, {0, 0}},
                              {{1, 1}, {1, 1}}}) {
      chooseData(ranges);
      bool dataIsRefused = false;
      Result<std::vector<Bytes>> results =
          checkKernel(real(), outputs, data, targets, dataIsRefused);
      if (!dataIsRefused || wasThrown(results.error()))
        return results;
      firstError = firstError.value_or(results.error());
    }
    return *firstError;
  }

  const OpContext &op;
  std::span<const std::byte *const> constants;
  std::vector<Target> targets;
  Sampler sampler;

  /// The current trial's.
  std::vector<TensorDesc> inputs;
  std::vector<Bytes> data;

  std::set<std::string> seen;
  int64_t elementsDone = 0;
  CheckSummary summary;
};

} // namespace

Result<CheckSummary> checkOperator(const OpContext &op,
                                   std::span<const std::byte *const> constants,
                                   uint64_t seed) {
  OPFORGE_TRY(op.getDef().checkInputs(op.getInputs()));
  OPFORGE_ASSIGN(std::vector<Target> targets, loadTargets());
  // Memory may run out.
  return guarded("check", [&] {
    return OpCheck(op, constants, std::move(targets), seed).run();
  });
}

} // namespace opforge
