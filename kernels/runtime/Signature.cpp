#include "opforge/kernels/runtime/Signature.h"

#include "opforge/registry/symbolic/DimParser.h"

#include <map>
#include <tuple>

namespace opforge {
namespace {

/// Each name stands for the size of its first axis.
class NamedSizes {
public:
  NamedSizes(const Signature &signature, std::span<const int64_t> sizes)
      : sizes(sizes) {
    for (size_t index = 0; index < signature.dims.size(); ++index)
      first.try_emplace(signature.dims[index].name, index);
  }

  size_t firstAxisOf(std::string_view name) const { return first.at(name); }

  std::optional<Dim> operator()(std::string_view name) const {
    auto found = first.find(name);
    return found == first.end() ? std::nullopt
                                : std::optional<Dim>(sizes[found->second]);
  }

private:
  std::span<const int64_t> sizes;
  std::map<std::string_view, size_t> first;
};

/// "a = 1, b = 2", for the names in a condition. Only a failure needs it.
std::string listSizesIn(std::string_view condition, const NamedSizes &named) {
  std::map<std::string_view, std::string> used;
  std::ignore = parseCondition(condition, [&](std::string_view name) {
    used[name] = fmt::format("{} = {}", name, named(name).value());
    return named(name);
  });
  std::string list;
  for (const auto &[name, entry] : used)
    list += (list.empty() ? "" : ", ") + entry;
  return list;
}

} // namespace

Status Signature::check(std::span<const int64_t> sizes) const {
  NamedSizes named(*this, sizes);
  for (size_t index = 0; index < dims.size(); ++index)
    if (size_t other = named.firstAxisOf(dims[index].name);
        sizes[index] != sizes[other])
      return makeError("axis {} of argument {} is {}, expected {}: it is '{}', "
                       "as is axis {} of argument {}",
                       dims[index].axis, dims[index].argument, sizes[index],
                       sizes[other], dims[index].name, dims[other].axis,
                       dims[other].argument);
  for (const auto &[text, message] : requirements) {
    OPFORGE_ASSIGN(Condition condition, parseCondition(text, std::cref(named)));
    if (!condition.isProven())
      return makeError("{}; the inputs have {}, expected {}", message,
                       listSizesIn(text, named), text);
  }
  return {};
}

void Signature::complete(std::span<TensorDesc> results,
                         std::span<const int64_t> sizes) const {
  NamedSizes named(*this, sizes);
  for (const auto &[result, axis, text] : resultSizes) {
    Result<Dim> size = parseDim(text, std::cref(named));
    Shape &shape = results[result].shape;
    if (size.ok() && (*size >= 0).isProven() && !results[result].blocking &&
        shape.hasRank() && axis < shape.rank() && shape[axis].isUnknown())
      shape[axis] = *size;
  }
}

} // namespace opforge
