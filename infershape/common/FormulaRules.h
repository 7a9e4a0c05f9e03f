// The shape rule and the format rule of every operator that has a formula.

#ifndef OPFORGE_INFERSHAPE_COMMON_FORMULARULES_H
#define OPFORGE_INFERSHAPE_COMMON_FORMULARULES_H

#include "opforge/infershape/FormatRule.h"
#include "opforge/infershape/Infer.h"

namespace opforge {

Status inferFormula(InferContext &ctx);
Status formatFormula(FormatContext &ctx);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_FORMULARULES_H
