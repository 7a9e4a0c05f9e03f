#include "opforge/ops/ir/Names.h"

#include "opforge/ops/ir/Locations.h"

#include <mlir/IR/Builders.h>

using namespace mlir;

namespace opforge::npu {

Location withResultNames(Location loc, ArrayRef<std::string> names) {
  Builder builder(loc.getContext());
  if (names.size() > 1)
    loc = FusedLoc::get(loc.getContext(), {loc},
                        builder.getStrArrayAttr(SmallVector<StringRef>(names)));
  return NameLoc::get(builder.getStringAttr(names.front()), loc);
}

std::string resultNameIn(Location loc, size_t index) {
  std::string name = nameIn(loc);
  if (name.empty() || index == 0)
    return name;
  Location own = loc;
  while (auto call = dyn_cast<CallSiteLoc>(own))
    own = call.getCallee();
  auto fused =
      isa<NameLoc>(own)
          ? dyn_cast<FusedLocWith<ArrayAttr>>(cast<NameLoc>(own).getChildLoc())
          : FusedLocWith<ArrayAttr>();
  auto ownName = fused && index < fused.getMetadata().size()
                     ? dyn_cast<StringAttr>(fused.getMetadata()[index])
                     : nullptr;
  if (!ownName)
    return name + "#" + std::to_string(index);
  // The names of the calls that it was inlined through stay.
  return (StringRef(name).drop_back(cast<NameLoc>(own).getName().size()) +
          ownName.getValue())
      .str();
}

std::string nameOf(Value value) {
  if (auto result = dyn_cast<OpResult>(value))
    return resultNameIn(value.getLoc(), result.getResultNumber());
  std::string name = nameIn(value.getLoc());
  unsigned number = cast<BlockArgument>(value).getArgNumber();
  return name.empty() ? "arg" + std::to_string(number) : name;
}

} // namespace opforge::npu
