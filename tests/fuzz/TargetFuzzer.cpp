// A target file is refused with a message, or operators can be planned for it.

#include "Fuzzer.h"

#include "opforge/tiling/StridedMap.h"
#include "opforge/tiling/Tiling.h"

void opforge::fuzzing::fuzz(std::string_view input) {
  Result<Target> target = Target::parse(input);
  if (!target.ok())
    return require(!target.error().message.empty(),
                   "refused without a message");
  for (int64_t elements : {1, 1000, 1 << 30}) {
    Result<Plan> plan =
        planMove(StridedMap::copy(DType::F32, elements), *target);
    require(!plan.ok() || plan->blockDim() <= target->cores,
            "a plan has more cores than its target");
  }
}
