// Reads a kernel's argument block, and writes the loops and branches that
// follow from it.

#ifndef OPFORGE_OPS_PTO_LOWERING_BLOCKBUILDER_H
#define OPFORGE_OPS_PTO_LOWERING_BLOCKBUILDER_H

#include "opforge/ops/pto/ir/Dialect.h"
#include "opforge/ops/pto/lowering/Index.h"
#include "opforge/tiling/chip/Block.h"

#include <set>

namespace opforge::pto {

class BlockBuilder;

/// A record of the block, by its place.
template <typename T>
class Record {
public:
  Record(BlockBuilder &builder, Index at) : builder(&builder), at(at) {}

  /// An integer, or a record within this one.
  template <typename Member, typename Owner>
  auto operator[](Member Owner::*member) const {
    static const T kProbe{};
    return view<Member>(reinterpret_cast<const int64_t *>(&(kProbe.*member)) -
                        reinterpret_cast<const int64_t *>(&kProbe));
  }
  /// For an array.
  auto operator[](size_t index) const {
    using Element = typename T::value_type;
    return view<Element>(static_cast<int64_t>(index) * chip::kWordsOf<Element>);
  }

private:
  template <typename Part>
  using View =
      std::conditional_t<std::is_same_v<Part, int64_t>, Index, Record<Part>>;
  template <typename Part>
  View<Part> view(int64_t offset) const;

  BlockBuilder *builder;
  Index at;
};

/// Where a nest is: each loop's trip, and how many it has.
struct Trips {
  struct Trip {
    Index number = 0;
    /// 0 outside the loop.
    Index count = 0;
  };
  std::array<Trip, chip::kLoops> loops;
};

/// A patch on one trip of its nest.
struct Window {
  Index offset;
  Index rows;
  Index columns;
  Index bufferPitch;

  /// From its first element in the buffer to its last.
  Index elements() const { return (rows - 1) * bufferPitch + columns; }
};

/// The kernel's last two arguments are its block's words and tables.
class BlockBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Body = llvm::function_ref<void()>;

  /// `known` is null for a kernel of open sizes.
  BlockBuilder(mlir::func::FuncOp kernel, const chip::Block *known);

  Index wrap(mlir::Value value) { return {*this, value}; }
  Index word(Index at);
  Record<chip::Header> header() { return {*this, 0}; }

  /// The record at `index` of a list.
  template <typename T>
  Record<T> entry(Record<chip::List> list, Index index) {
    return {*this, list[&chip::List::first] + index * chip::kWordsOf<T>};
  }
  /// A short list that is known is unrolled.
  template <typename T>
  void forEach(Record<chip::List> list,
               llvm::function_ref<void(Record<T>)> body) {
    forEachShort(list[&chip::List::count],
                 [&](Index index) { body(entry<T>(list, index)); });
  }

  void loop(Index begin, Index end, bool isUniform,
            llvm::function_ref<void(Index)> body);
  /// Goes through this core's tiles of a sweep, after `before` if it has any.
  void forEachTile(Record<chip::Sweep> sweep, Body before,
                   llvm::function_ref<void(const Trips &)> body);
  /// Adds the inner loops, of which the first runs from `begin` to `end`.
  void forEachChunk(Trips trips,
                    Record<std::array<int64_t, chip::kInnerLoops>> counts,
                    Index begin, Index end,
                    llvm::function_ref<void(const Trips &)> body);

  static Window locate(Record<chip::Patch> patch, const Trips &trips);

  void ifLess(Index a, Index b, Body then, Body otherwise = nullptr);
  /// Has a branch for each of the values that `number` may have.
  void choose(Index number, const std::set<int64_t> &values,
              llvm::function_ref<void(int64_t)> body);

protected:
  mlir::Value tablesArgument() const { return arguments.back(); }

private:
  void forEachShort(Index count, llvm::function_ref<void(Index)> body);
  void nestTiles(Record<chip::Sweep> sweep, size_t level, Index first,
                 Index last, Trips trips,
                 llvm::function_ref<void(const Trips &)> body);
  void chooseAmong(Index number, llvm::ArrayRef<int64_t> values,
                   llvm::function_ref<void(int64_t)> body);

  const chip::Block *known;
  llvm::ArrayRef<mlir::BlockArgument> arguments;
};

template <typename T>
template <typename Part>
auto Record<T>::view(int64_t offset) const -> View<Part> {
  if constexpr (std::is_same_v<Part, int64_t>)
    return builder->word(at + offset);
  else
    return Record<Part>(*builder, at + offset);
}

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_BLOCKBUILDER_H
