// The arithmetic that quantized operators share. It is in f32. A zero point may
// be null, and is then 0.

#ifndef OPFORGE_OPS_IMPORT_ONNX_COMMON_QUANTIZED_H
#define OPFORGE_OPS_IMPORT_ONNX_COMMON_QUANTIZED_H

#include "opforge/ops/import/onnx/Node.h"

namespace opforge::npu::importer {

/// `x` of any type, also of 4 bits, as f32.
Tensor toReal(Node &node, const Tensor &x);
/// The same for the bytes that UnpackNibbles gives for a `dtype`.
Tensor decodeNibbles(Node &node, const Tensor &bits, DType dtype);
/// A cast. Integers keep their low bits. f4E2M1FN rounds to nearest even, and
/// saturates.
Tensor toFourBits(Node &node, const Tensor &x, DType dtype);

/// Each byte on the last axis of a ui8 tensor as fields of `bits` bits, the
/// lowest first, in f32.
Tensor unpackFields(Node &node, const Tensor &bytes, int64_t bits);

/// A scale or a zero point of one element as a scalar, and any other as it is.
Tensor simplifyParameter(Node &node, const Tensor &parameter);

/// Each element of `parameter` `block` times along an axis, up to the size that
/// `x` has there.
Tensor repeatBlocks(Node &node, const Tensor &parameter, const Tensor &x,
                    int64_t axis, int64_t block);

/// x - zero
Tensor centre(Node &node, const Tensor &x, const Tensor &zero);
/// (x - zero) * scale, of the input `first` and the two after it.
Tensor dequantizeInput(Node &node, size_t first);

/// x + zero in `dtype`. For an integer type `x` is rounded first.
Tensor roundTo(Node &node, const Tensor &x, const Tensor &zero, DType dtype,
               bool saturates = true);
/// x / scale + zero, of the input `scale` and the one after it. It has the type
/// of the zero point, or else that of input 0.
Tensor quantizeBy(Node &node, const Tensor &x, size_t scale);

struct QuantizedMatrix {
  Tensor elements;
  /// One for all, or one for each row of a left operand or column of a right
  /// one.
  Tensor scale;
  Tensor zero;
};

/// The product of the numbers that they stand for. `bias` is added to the sums
/// before they are scaled.
Tensor multiplyQuantized(Node &node, const QuantizedMatrix &a,
                         const QuantizedMatrix &b, const Tensor &bias = {});

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_COMMON_QUANTIZED_H
