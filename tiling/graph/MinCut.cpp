// A variable is set if it lies on the source's side of the cut.

#include "opforge/tiling/graph/MinCut.h"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>

namespace opforge {
namespace {

constexpr int64_t kForbidden = int64_t{1} << 62;

using Traits =
    boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>;

struct Arc {
  int64_t capacity = 0;
  int64_t residual = 0;
  Traits::edge_descriptor reverse;
};

using Network =
    boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS,
                          boost::no_property, Arc>;

void connect(Network &network, size_t from, size_t to, int64_t capacity) {
  auto forward = boost::add_edge(from, to, Arc{capacity}, network).first;
  network[forward].reverse =
      boost::add_edge(to, from, Arc{.reverse = forward}, network).first;
}

} // namespace

void MinCut::chargePair(size_t ifSet, size_t andClear, int64_t cost) {
  if (cost > 0)
    pairs.push_back({ifSet, andClear, cost});
}

size_t MinCut::addAnyOf(std::span<const size_t> variables) {
  for (size_t variable : variables)
    chargePair(variable, costOfSetting.size(), kForbidden);
  costOfSetting.push_back(0);
  return costOfSetting.size() - 1;
}

size_t MinCut::addAllOf(std::span<const size_t> variables) {
  for (size_t variable : variables)
    chargePair(costOfSetting.size(), variable, kForbidden);
  costOfSetting.push_back(0);
  return costOfSetting.size() - 1;
}

std::vector<bool> MinCut::solve() const {
  size_t source = costOfSetting.size();
  size_t sink = source + 1;
  Network network(sink + 1);
  for (size_t variable = 0; variable < source; ++variable) {
    if (int64_t cost = costOfSetting[variable]; cost > 0)
      connect(network, variable, sink, cost);
    else if (cost < 0)
      connect(network, source, variable, -cost);
  }
  for (const Pair &pair : pairs)
    connect(network, pair.ifSet, pair.andClear, pair.cost);

  std::vector<boost::default_color_type> trees(sink + 1);
  boost::boykov_kolmogorov_max_flow(
      network, boost::get(&Arc::capacity, network),
      boost::get(&Arc::residual, network), boost::get(&Arc::reverse, network),
      trees.data(), boost::get(boost::vertex_index, network), source, sink);

  // The source's tree holds just what the residual network lets it reach.
  std::vector<bool> isSet(source);
  for (size_t variable = 0; variable < source; ++variable)
    isSet[variable] = trees[variable] == boost::black_color;
  return isSet;
}

} // namespace opforge
