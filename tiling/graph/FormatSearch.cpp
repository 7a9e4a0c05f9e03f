#include "opforge/tiling/graph/FormatSearch.h"

#include "opforge/tiling/cost/Instructions.h"
#include "opforge/tiling/graph/MinCut.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

namespace opforge {
namespace {

using Choice = LayoutProblem::Choice;

/// An op's input or output.
struct Port {
  size_t op;
  size_t index;
};

struct Edges {
  Port producer;
  std::vector<Port> consumers;
};

std::vector<Edges> findEdges(const LayoutProblem &problem) {
  std::vector<Edges> edges(problem.tensors.size());
  for (size_t op = 0; op < problem.ops.size(); ++op) {
    const LayoutProblem::Op &own = problem.ops[op];
    for (size_t index = 0; index < own.inputs.size(); ++index)
      edges[own.inputs[index]].consumers.push_back({op, index});
    for (size_t index = 0; index < own.outputs.size(); ++index)
      edges[own.outputs[index]].producer = {op, index};
  }
  return edges;
}

std::optional<size_t> findChoice(const LayoutProblem::Op &op, size_t layout) {
  auto choice = std::ranges::find(op.choices, layout, &Choice::layout);
  return choice == op.choices.end()
             ? std::nullopt
             : std::optional<size_t>(choice - op.choices.begin());
}

/// Calls `visit(tensor, layout)` for each input and output of an op.
template <typename Visitor>
void forEachPort(const LayoutProblem::Op &op, const Choice &choice,
                 const Visitor &visit) {
  for (size_t index = 0; index < op.inputs.size(); ++index)
    visit(op.inputs[index], choice.inputs[index]);
  for (size_t index = 0; index < op.outputs.size(); ++index)
    visit(op.outputs[index], choice.outputs[index]);
}

int64_t capCost(double cost) {
  return static_cast<int64_t>(std::ceil(std::min(cost, 0x1p38)));
}

int64_t costOfOp(const LayoutProblem &problem, const LayoutProblem::Op &op,
                 const Choice &choice) {
  auto bytesOf = [&](size_t tensor, size_t layout) {
    const LayoutProblem::Tensor &own = problem.tensors[tensor];
    return own.isTransient ? 0 : own.bytes[layout];
  };
  int64_t cost = 0;
  for (size_t index = 0; index < op.inputs.size(); ++index)
    cost +=
        problem.rates.toRead(bytesOf(op.inputs[index], choice.inputs[index]));
  for (size_t index = 0; index < op.outputs.size(); ++index)
    cost += problem.rates.toWrite(
        bytesOf(op.outputs[index], choice.outputs[index]));
  return cost;
}

int64_t costOfConversion(const TrafficRates &rates,
                         const LayoutProblem::Tensor &tensor, size_t from,
                         size_t to) {
  if (tensor.isConstant || from == to)
    return 0;
  auto costOfLaunch = [&](size_t read, size_t written) {
    return rates.toLaunch() + rates.toRead(tensor.bytes[read]) +
           rates.toWrite(tensor.bytes[written]);
  };
  // It parts a fusion: the producer now writes, and the consumer reads.
  return costOfLaunch(from, to) +
         (tensor.isTransient ? costOfLaunch(to, from) : 0);
}

/// An expansion move: each op either keeps its choice, or moves to one layout.
/// Its variable in the cut is set if it moves.
class Expansion {
public:
  Expansion(const LayoutProblem &problem, const Assignment &kept, size_t layout)
      : problem(problem), kept(kept), moved(kept), cut(problem.ops.size()) {
    for (size_t op = 0; op < moved.size(); ++op) {
      const LayoutProblem::Op &own = problem.ops[op];
      moved[op] = findChoice(own, layout).value_or(kept[op]);
      cut.charge(op, costOfOp(problem, own, before(op)),
                 costOfOp(problem, own, after(op)));
    }
  }

  Assignment solve(const std::vector<Edges> &edges) {
    if (moved == kept)
      return kept;
    for (size_t tensor = 0; tensor < edges.size(); ++tensor)
      if (!problem.tensors[tensor].isConstant)
        chargeConversions(problem.tensors[tensor], edges[tensor]);
    std::vector<bool> moves = cut.solve();
    for (size_t op = 0; op < moved.size(); ++op)
      moved[op] = moves[op] ? moved[op] : kept[op];
    return moved;
  }

private:
  /// The consumers that want a tensor in one layout.
  struct Demand {
    bool isCertain = false;
    std::vector<size_t> ifKept;
    std::vector<size_t> ifMoved;
  };

  const Choice &before(size_t op) const {
    return problem.ops[op].choices[kept[op]];
  }
  const Choice &after(size_t op) const {
    return problem.ops[op].choices[moved[op]];
  }

  /// A term that no cut can express is charged at its higher value. That never
  /// makes keeping everything dearer, so a move that looks better is better.
  void chargeConversions(const LayoutProblem::Tensor &tensor,
                         const Edges &edges) {
    std::map<size_t, Demand> demands;
    for (auto [op, index] : edges.consumers) {
      size_t old = before(op).inputs[index];
      size_t fresh = after(op).inputs[index];
      demands[old].isCertain |= old == fresh;
      demands[old].ifKept.push_back(op);
      demands[fresh].ifMoved.push_back(op);
    }
    auto [producer, index] = edges.producer;
    for (const auto &[layout, demand] : demands) {
      int64_t stays = costOfConversion(problem.rates, tensor,
                                       before(producer).outputs[index], layout);
      int64_t moves = costOfConversion(problem.rates, tensor,
                                       after(producer).outputs[index], layout);
      if (demand.isCertain) {
        cut.charge(producer, stays, moves);
        continue;
      }
      if (!demand.ifMoved.empty()) {
        size_t anyMoves = cut.addAnyOf(demand.ifMoved);
        cut.charge(anyMoves, 0, moves);
        cut.chargePair(anyMoves, producer, std::max<int64_t>(stays - moves, 0));
      }
      if (!demand.ifKept.empty()) {
        size_t allMove = cut.addAllOf(demand.ifKept);
        cut.charge(allMove, stays, 0);
        cut.chargePair(producer, allMove, std::max<int64_t>(moves - stays, 0));
      }
    }
  }

  const LayoutProblem &problem;
  const Assignment &kept;
  Assignment moved;
  MinCut cut;
};

/// Goes from the ops in `reached` through their tensors, each once for each of
/// its layouts, and on from every op for which `enter(from, op, layout)` holds.
template <typename Enter>
void spread(const LayoutProblem &problem, const std::vector<Edges> &edges,
            const Assignment &assignment, std::vector<size_t> reached,
            std::set<std::pair<size_t, size_t>> &crossed, const Enter &enter) {
  for (size_t next = 0; next < reached.size(); ++next) {
    size_t from = reached[next];
    const LayoutProblem::Op &op = problem.ops[from];
    forEachPort(op, op.choices[assignment[from]],
                [&](size_t tensor, size_t layout) {
                  if (problem.tensors[tensor].isConstant ||
                      !crossed.emplace(tensor, layout).second)
                    return;
                  if (enter(from, edges[tensor].producer.op, layout))
                    reached.push_back(edges[tensor].producer.op);
                  for (Port consumer : edges[tensor].consumers)
                    if (enter(from, consumer.op, layout))
                      reached.push_back(consumer.op);
                });
  }
}

} // namespace

TrafficRates TrafficRates::of(const Target &target) {
  if (target.isa == Isa::None)
    return {};
  constexpr double kPicoseconds = 1e12;
  return {chip::floorSeconds(1, 0, target) * kPicoseconds,
          chip::floorSeconds(0, 1, target) * kPicoseconds,
          chip::kLaunchSeconds * kPicoseconds};
}

int64_t TrafficRates::toRead(int64_t bytes) const {
  return capCost(static_cast<double>(bytes) * perByteRead);
}

int64_t TrafficRates::toWrite(int64_t bytes) const {
  return capCost(static_cast<double>(bytes) * perByteWritten);
}

int64_t TrafficRates::toLaunch() const { return capCost(perLaunch); }

int64_t costOf(const LayoutProblem &problem, const Assignment &assignment) {
  std::vector<size_t> made(problem.tensors.size());
  std::set<std::pair<size_t, size_t>> wanted;
  int64_t cost = 0;
  for (size_t index = 0; index < problem.ops.size(); ++index) {
    const LayoutProblem::Op &op = problem.ops[index];
    const Choice &choice = op.choices[assignment[index]];
    cost += costOfOp(problem, op, choice);
    for (size_t input = 0; input < op.inputs.size(); ++input)
      wanted.emplace(op.inputs[input], choice.inputs[input]);
    for (size_t output = 0; output < op.outputs.size(); ++output)
      made[op.outputs[output]] = choice.outputs[output];
  }
  for (auto [tensor, layout] : wanted)
    cost += costOfConversion(problem.rates, problem.tensors[tensor],
                             made[tensor], layout);
  return cost;
}

Assignment assignByCuts(const LayoutProblem &problem) {
  std::vector<Edges> edges = findEdges(problem);
  Assignment best(problem.ops.size());
  int64_t least = costOf(problem, best);
  for (size_t layout = 1, failures = 0; failures < problem.numLayouts;
       ++layout) {
    Assignment tried =
        Expansion(problem, best, layout % problem.numLayouts).solve(edges);
    int64_t cost = tried == best ? least : costOf(problem, tried);
    failures = cost < least ? 1 : failures + 1;
    if (cost < least) {
      best = std::move(tried);
      least = cost;
    }
  }
  return best;
}

Assignment assignGreedily(const LayoutProblem &problem) {
  std::vector<Edges> edges = findEdges(problem);
  Assignment assignment(problem.ops.size());
  std::vector<bool> isVisited(problem.ops.size());
  std::set<std::pair<size_t, size_t>> crossed;
  auto enter = [&](size_t, size_t op, size_t layout) {
    std::optional<size_t> choice = findChoice(problem.ops[op], layout);
    if (layout == 0 || !choice || isVisited[op] ||
        problem.ops[op].choices.size() == 1)
      return false;
    isVisited[op] = true;
    assignment[op] = *choice;
    return true;
  };
  for (size_t op = 0; op < problem.ops.size(); ++op)
    if (problem.ops[op].isHeavy)
      spread(problem, edges, assignment, {op}, crossed, enter);
  return assignment;
}

std::vector<size_t> findAnchors(const LayoutProblem &problem,
                                const Assignment &assignment) {
  std::vector<size_t> anchors(problem.ops.size());
  std::iota(anchors.begin(), anchors.end(), 0);
  std::vector<size_t> fixed;
  std::ranges::copy_if(anchors, std::back_inserter(fixed), [&](size_t op) {
    return problem.ops[op].choices.size() == 1;
  });
  std::set<std::pair<size_t, size_t>> crossed;
  spread(problem, findEdges(problem), assignment, std::move(fixed), crossed,
         [&](size_t from, size_t op, size_t layout) {
           const std::vector<Choice> &choices = problem.ops[op].choices;
           if (choices.size() == 1 || anchors[op] != op ||
               choices[assignment[op]].layout != layout)
             return false;
           anchors[op] = anchors[from];
           return true;
         });
  return anchors;
}

} // namespace opforge
