// Turns an exception into an error.

#ifndef OPFORGE_REGISTRY_SUPPORT_GUARDED_H
#define OPFORGE_REGISTRY_SUPPORT_GUARDED_H

#include "opforge/registry/Result.h"

#include <exception>

namespace opforge {

/// Calls code that a third party may have written, which returns a Status or a
/// Result. `what` names it, as in "shape rule".
template <typename Call>
auto guarded(std::string_view what, const Call &call) -> decltype(call()) {
  try {
    return call();
  } catch (const std::exception &exception) {
    return Error{.message = fmt::format("its {} threw an exception: {}", what,
                                        exception.what()),
                 .kind = Error::Kind::Thrown};
  } catch (...) {
    return Error{.message = fmt::format("its {} threw an exception", what),
                 .kind = Error::Kind::Thrown};
  }
}

} // namespace opforge

#endif // OPFORGE_REGISTRY_SUPPORT_GUARDED_H
