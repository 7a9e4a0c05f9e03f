#include "opforge/ops/ir/Locations.h"

#include "opforge/ops/ir/Types.h"

using namespace mlir;

namespace opforge::npu {

std::string describePlace(Location loc) {
  if (auto place = loc->findInstanceOf<FileLineColLoc>())
    return fmt::format("{}:{}:{}", place.getFilename().str(), place.getLine(),
                       place.getColumn());
  NameLoc innermost;
  loc->walk([&](Location part) {
    if (auto name = dyn_cast<NameLoc>(part))
      innermost = name;
    return WalkResult::advance();
  });
  return innermost ? innermost.getName().str() : printed(loc);
}

std::string nameIn(Location loc) {
  if (auto call = dyn_cast<CallSiteLoc>(loc)) {
    std::string caller = nameIn(call.getCaller());
    std::string callee = nameIn(call.getCallee());
    return caller + (caller.empty() || callee.empty() ? "" : ".") + callee;
  }
  auto name = loc->findInstanceOf<NameLoc>();
  return name ? name.getName().str() : "";
}

} // namespace opforge::npu
