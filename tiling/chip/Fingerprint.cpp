#include "opforge/tiling/chip/Fingerprint.h"

namespace opforge::chip {
namespace {

/// FNV-1a. A struct is taken apart by a structured binding, which stops
/// compiling when a field is added.
class Fingerprinter {
public:
  template <typename... Parts>
  void addAll(const Parts &...parts) {
    (add(parts), ...);
  }
  uint64_t get() const { return hash; }

private:
  template <typename T>
    requires std::is_scalar_v<T>
  void add(T number) {
    constexpr uint64_t kPrime = 0x100000001b3;
    for (int shift = 0; shift < 64; shift += 8)
      hash = (hash ^ (static_cast<uint64_t>(number) >> shift & 0xFF)) * kPrime;
  }
  void add(const std::ranges::sized_range auto &items) {
    add(items.size());
    for (const auto &item : items)
      add(item);
  }
  template <typename T>
  void add(const std::optional<T> &maybe) {
    add(maybe.has_value());
    if (maybe)
      add(*maybe);
  }
  template <typename... Kinds>
  void add(const std::variant<Kinds...> &one) {
    add(one.index());
    std::visit([&](const auto &kind) { this->add(kind); }, one);
  }

  void add(const VectorStep::CountTerms &) {}
  void add(const KernelClass &whole) {
    const auto &[sizes, inputs, outputs, kind] = whole;
    addAll(sizes, inputs, outputs, kind);
  }
  void add(const Room &whole) {
    const auto &[input, output, tables, scratch, picked, widened, sums] = whole;
    addAll(input, output, tables, scratch, picked, widened, sums);
  }
  void add(const MoveKernel &whole) {
    const auto &[pairs, room, ways, hasFill, interleaves, transposition, loads,
                 stores] = whole;
    addAll(pairs, room, ways, hasFill, interleaves, transposition, loads,
           stores);
  }
  void add(const MoveKernel::Transposition &whole) {
    const auto &[rows, columns, sourcePitch, resultPitch] = whole;
    addAll(rows, columns, sourcePitch, resultPitch);
  }
  void add(const StatedTileKernel &whole) {
    const auto &[capacity, valid, layout, pad] = whole;
    addAll(capacity, valid, layout, pad);
  }
  void add(const FoldKernel &whole) {
    const auto &[arithmetic, sumType, fills, hasFill, weighs, divides, borders,
                 blocks, room, loads, stores] = whole;
    addAll(arithmetic, sumType, fills, hasFill, weighs, divides, borders,
           blocks, room, loads, stores);
  }
  void add(const RowGatherKernel &whole) {
    const auto &[allowsNegative, bytes, pitches, stores] = whole;
    addAll(allowsNegative, bytes, pitches, stores);
  }
  void add(const MapReduceKernel &whole) {
    const auto &[program, reads, writes, lanes, pitches] = whole;
    addAll(program, reads, writes, lanes, pitches);
  }
  void add(const MapReduceKernel::Port &whole) {
    const auto &[tensor, level, route, window, isShared, pitches, dtype] =
        whole;
    addAll(tensor, level, route, window, isShared, pitches, dtype);
  }
  void add(const VectorProgram &whole) {
    const auto &[steps, phases, temporaries] = whole;
    addAll(steps, phases, temporaries);
  }
  void add(const VectorProgram::Phase &whole) {
    const auto &[end, streams] = whole;
    addAll(end, streams);
  }
  void add(const VectorProgram::Temporary &whole) {
    const auto &[level, bits] = whole;
    addAll(level, bits);
  }
  void add(const VectorStep &whole) {
    const auto &[operation, dtype, level, operands, scalar, comparison,
                 rounding, accumulates, home] = whole;
    addAll(operation, dtype, level, operands, scalar, comparison, rounding,
           accumulates, home);
  }
  void add(const VectorStep::Read &whole) {
    const auto &[index] = whole;
    addAll(index);
  }
  void add(const VectorStep::Write &whole) {
    const auto &[index] = whole;
    addAll(index);
  }
  void add(const VectorStep::Home &whole) {
    const auto &[kind, index] = whole;
    addAll(kind, index);
  }
  void add(const CubeKernel &whole) {
    const auto &[left, right, c0, relu, rows, columns, sumBuffers, step] =
        whole;
    addAll(left, right, c0, relu, rows, columns, sumBuffers, step);
  }
  void add(const CubeKernel::Operand &whole) {
    const auto &[storage, sumsRows, chunk] = whole;
    addAll(storage, sumsRows, chunk);
  }

  uint64_t hash = 0xcbf29ce484222325;
};

} // namespace

uint64_t fingerprintOf(const KernelClass &kernel) {
  Fingerprinter hasher;
  hasher.addAll(kernel);
  return hasher.get();
}

} // namespace opforge::chip
