// Choosing a layout for every op of a graph, at the least cost.

#ifndef OPFORGE_TILING_GRAPH_FORMATSEARCH_H
#define OPFORGE_TILING_GRAPH_FORMATSEARCH_H

#include "opforge/registry/Attributes.h"
#include "opforge/tiling/Target.h"

#include <optional>

namespace opforge {

/// What the search minimises: picoseconds on a chip with tile programs, whose
/// speeds are known, and otherwise bytes.
struct TrafficRates {
  double perByteRead = 1;
  double perByteWritten = 1;
  double perLaunch = 0;

  static TrafficRates of(const Target &target);

  /// These are capped, so that a sum of them over any graph fits 64 bits.
  int64_t toRead(int64_t bytes) const;
  int64_t toWrite(int64_t bytes) const;
  int64_t toLaunch() const;
};

/// Layouts are numbers here, and 0 is plain.
struct LayoutProblem {
  struct Tensor {
    /// By layout, with its padding.
    Ints bytes;
    /// Then converting it costs nothing, since the compiler does it.
    bool isConstant = false;
    /// Whether its producer would fuse with its consumers. It is then written
    /// and read only if it is converted.
    bool isTransient = false;
  };

  /// One way to run an op.
  struct Choice {
    /// The layout that it works in. An op has at most one choice for each.
    size_t layout = 0;
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
  };

  /// Arguments and returns are ops too, with one choice.
  struct Op {
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
    /// The first is taken unless another is better.
    std::vector<Choice> choices;
    bool isHeavy = false;
  };

  /// The layouts that ops may work in. Others may occur at their ports.
  size_t numLayouts = 1;
  /// Each is the output of one op.
  std::vector<Tensor> tensors;
  std::vector<Op> ops;
  TrafficRates rates;
};

/// By op, the index of its choice.
using Assignment = std::vector<size_t>;

/// What the ops read and write, and one conversion of each tensor to each other
/// layout that any of its consumers wants.
int64_t costOf(const LayoutProblem &problem, const Assignment &assignment);

/// The optimum where there are two layouts. With more, no set of ops can gain
/// by moving to one layout together. The order of the ops does not matter.
Assignment assignByCuts(const LayoutProblem &problem);

/// As CANN does: each heavy op in turn spreads its layouts to all the ops that
/// it can reach and that have none yet.
Assignment assignGreedily(const LayoutProblem &problem);

/// By op: the nearest op with one choice that shares its layout, and so
/// explains it. That is the op itself if there is none.
std::vector<size_t> findAnchors(const LayoutProblem &problem,
                                const Assignment &assignment);

} // namespace opforge

#endif // OPFORGE_TILING_GRAPH_FORMATSEARCH_H
