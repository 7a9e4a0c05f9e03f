// The tile program of each kind of kernel.

#ifndef OPFORGE_OPS_PTO_LOWERING_SCHEMES_H
#define OPFORGE_OPS_PTO_LOWERING_SCHEMES_H

#include "opforge/ops/pto/lowering/KernelBuilder.h"

namespace opforge::pto {

void build(KernelBuilder &builder, const chip::KernelClass &signature,
           const chip::MoveKernel &kernel);
void build(KernelBuilder &builder, const chip::KernelClass &signature,
           const chip::StatedTileKernel &kernel);
void build(KernelBuilder &builder, const chip::KernelClass &signature,
           const chip::FoldKernel &kernel);
void build(KernelBuilder &builder, const chip::KernelClass &signature,
           const chip::RowGatherKernel &kernel);
void build(KernelBuilder &builder, const chip::KernelClass &signature,
           const chip::MapReduceKernel &kernel);
void build(KernelBuilder &builder, const chip::KernelClass &signature,
           const chip::CubeKernel &kernel);

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_SCHEMES_H
