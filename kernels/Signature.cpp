#include "opforge/kernels/Signature.h"

#include "opforge/registry/DimParser.h"

#include <map>

namespace opforge {
namespace {

/// The first axis of each name.
std::map<std::string_view, size_t> indexNames(const Signature &signature) {
  std::map<std::string_view, size_t> first;
  for (size_t index = 0; index < signature.dims.size(); ++index)
    first.try_emplace(signature.dims[index].name, index);
  return first;
}

} // namespace

Status Signature::check(std::span<const int64_t> sizes) const {
  std::map<std::string_view, size_t> first = indexNames(*this);
  for (size_t index = 0; index < dims.size(); ++index)
    if (size_t other = first[dims[index].name]; sizes[index] != sizes[other])
      return makeError("axis {} of argument {} is {}, expected {}: it is '{}', "
                       "as is axis {} of argument {}",
                       dims[index].axis, dims[index].argument, sizes[index],
                       sizes[other], dims[index].name, dims[other].axis,
                       dims[other].argument);
  for (const auto &[text, message] : requirements) {
    std::map<std::string_view, int64_t> used;
    OPFORGE_ASSIGN(
        Condition condition, parseCondition(text, [&](std::string_view name) {
          auto found = first.find(name);
          return found == first.end()
                     ? std::nullopt
                     : std::optional<Dim>(used[name] = sizes[found->second]);
        }));
    if (condition.isProven())
      continue;
    std::vector<std::string> found;
    found.reserve(used.size());
    for (auto [name, size] : used)
      found.push_back(fmt::format("{} = {}", name, size));
    return makeError("{}; the inputs have {}, expected {}", message,
                     fmt::join(found, ", "), text);
  }
  return {};
}

void Signature::complete(std::span<TensorDesc> results,
                         std::span<const int64_t> sizes) const {
  std::map<std::string_view, size_t> first = indexNames(*this);
  for (const auto &[result, axis, text] : resultSizes) {
    Result<Dim> size = parseDim(text, [&](std::string_view name) {
      auto found = first.find(name);
      return found == first.end() ? std::nullopt
                                  : std::optional<Dim>(sizes[found->second]);
    });
    Shape &shape = results[result].shape;
    if (size.ok() && (*size >= 0).isProven() && !results[result].blocking &&
        shape.hasRank() && axis < shape.rank() && shape[axis].isUnknown())
      shape[axis] = *size;
  }
}

} // namespace opforge
