#include "opforge/ops/ir/Locations.h"

#include "opforge/ops/ir/Types.h"

#include <mlir/IR/Builders.h>

using namespace mlir;

namespace opforge::npu {

constexpr StringLiteral kPartOf = "npu.part_of";

Location asPartOf(Location loc, StringRef composite) {
  Builder builder(loc.getContext());
  return FusedLoc::get(loc.getContext(), {loc},
                       builder.getDictionaryAttr(builder.getNamedAttr(
                           kPartOf, builder.getStringAttr(composite))));
}

std::string describePlace(Location loc) {
  FusedLocWith<DictionaryAttr> part;
  FileLineColLoc line;
  NameLoc innermost;
  loc->walk([&](Location nested) {
    if (auto name = dyn_cast<NameLoc>(nested))
      innermost = name;
    else if (!line && isa<FileLineColLoc>(nested))
      line = cast<FileLineColLoc>(nested);
    else if (!part)
      part = dyn_cast<FusedLocWith<DictionaryAttr>>(nested);
    return WalkResult::advance();
  });
  if (part && !part.getLocations().empty())
    if (auto composite = part.getMetadata().getAs<StringAttr>(kPartOf))
      return describePlace(part.getLocations().front()) + ": " +
             composite.str();
  if (line)
    return fmt::format("{}:{}:{}",
                       std::string_view(line.getFilename().strref()),
                       line.getLine(), line.getColumn());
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
