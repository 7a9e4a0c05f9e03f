// Sets boolean variables at the least cost, by a minimum cut.

#ifndef OPFORGE_TILING_GRAPH_MINCUT_H
#define OPFORGE_TILING_GRAPH_MINCUT_H

#include <cstdint>
#include <span>
#include <vector>

namespace opforge {

class MinCut {
public:
  explicit MinCut(size_t variables) : costOfSetting(variables) {}

  void charge(size_t variable, int64_t ifClear, int64_t ifSet) {
    costOfSetting[variable] += ifSet - ifClear;
  }
  /// `cost` is not negative.
  void chargePair(size_t ifSet, size_t andClear, int64_t cost);

  /// A new variable that is set if any of these is.
  size_t addAnyOf(std::span<const size_t> variables);
  /// A new variable that is clear if any of these is.
  size_t addAllOf(std::span<const size_t> variables);

  /// Of the cheapest answers, the one that sets only what all of them set.
  std::vector<bool> solve() const;

private:
  struct Pair {
    size_t ifSet;
    size_t andClear;
    int64_t cost;
  };

  std::vector<int64_t> costOfSetting;
  std::vector<Pair> pairs;
};

} // namespace opforge

#endif // OPFORGE_TILING_GRAPH_MINCUT_H
