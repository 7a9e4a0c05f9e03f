#include "Reorder.h"

#include "opforge/tiling/TileGrid.h"

#include <dnnl.hpp>

namespace opforge {

using DataType = dnnl::memory::data_type;

/// oneDNN describes a layout as a stride for each origin axis, and the lanes
/// that end it.
static dnnl::memory::desc describe(const Shape &origin, const Layout &layout,
                                   DataType type) {
  Ints sizes = origin.toSizes();
  dnnl::memory::desc desc(sizes, type, denseStrides(sizes));
  dnnl_blocking_desc_t &blocking = desc.data.format_desc.blocking;
  Placement placement = *place(origin, layout);
  Ints strides = denseStrides(placement.unfoldedShape().toSizes());
  for (size_t index = 0; index < strides.size(); ++index) {
    const StorageAxis &axis = placement.axes[index];
    size_t originAxis = axis.originAxis.value();
    if (axis.factor.part == Factor::Part::Lane) {
      blocking.inner_blks[blocking.inner_nblks] = axis.block;
      blocking.inner_idxs[blocking.inner_nblks++] =
          static_cast<int64_t>(originAxis);
    } else {
      blocking.strides[originAxis] = strides[index];
      desc.data.padded_dims[originAxis] = axis.size.value() * axis.block;
    }
  }
  return desc;
}

ReorderCall makeReorder(const Conversion &conversion, DType dtype,
                        size_t variant, std::byte *input, std::byte *output) {
  const std::map<int, std::array<DataType, kReorderVariants>> typesByBits{
      {8, {DataType::s8, DataType::u8}},
      {16, {DataType::f16, DataType::bf16}},
      {32, {DataType::f32, DataType::s32}}};
  DataType type = typesByBits.at(storageBits(dtype)).at(variant);
  dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::memory from(describe(conversion.origin, conversion.from, type), engine,
                    input);
  dnnl::memory to(describe(conversion.origin, conversion.to, type), engine,
                  output);
  return [engine, from, to, reorder = dnnl::reorder(from, to),
          stream = dnnl::stream(engine)]() mutable {
    reorder.execute(stream, from, to);
    stream.wait();
  };
}

} // namespace opforge
