#ifndef OPFORGE_OPS_IR_OPERATORS_DETECTION_TD
#define OPFORGE_OPS_IR_OPERATORS_DETECTION_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_NonMaxSuppressionV6Op : Npu_Operator<"non_max_suppression_v6", "NonMaxSuppressionV6"> {
  let description = [{
    `boxes` is [batch, count, 4]: two opposite corners, or with `center_point_box` a
    centre and two sizes. `scores` is [batch, classes, count]. In each class, by falling
    score, a box is kept unless its intersection over union with a kept one exceeds
    `iou_threshold`. A score must exceed `score_threshold`.

    Each row of the result is an image, a class and a box. Their number depends on the
    data, and is at most `max_output_size` for a class.

    ```mlir
    func.func @non_max_suppression_v6(%boxes: tensor<1x?x4xf32>, %scores: tensor<1x2x?xf32>, %most: tensor<i64>, %iou: tensor<f32>) -> tensor<?x3xi64> {
      %y = npu.non_max_suppression_v6 %boxes, %scores, %most, %iou
          : (tensor<1x?x4xf32>, tensor<1x2x?xf32>, tensor<i64>, tensor<f32>) -> tensor<?x3xi64>
      return %y : tensor<?x3xi64>
    }
    ```
  }];
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Npu_ROIAlignOp : Npu_Operator<"roi_align", "ROIAlign"> {
  let description = [{
    A row of `rois` is x1, y1, x2, y2, which `spatial_scale` turns into pixels, and
    `rois_n` has its image. If `aligned`, whole numbers are the corners of pixels.
    Otherwise they are the centres, and a region spans at least one pixel.

    Each cell is the mean of `sampling_ratio` squared bilinear samples, where 0 means
    one for each pixel. With `mode = "max"` it is their greatest term.

    ```mlir
    func.func @roi_align(%x: tensor<1x8x?x?xf32>, %rois: tensor<?x4xf32>, %images: tensor<?xi64>) -> tensor<?x8x7x7xf32> {
      %y = npu.roi_align %x, %rois, %images {pooled_height = 7, pooled_width = 7}
          : (tensor<1x8x?x?xf32>, tensor<?x4xf32>, tensor<?xi64>) -> tensor<?x8x7x7xf32>
      return %y : tensor<?x8x7x7xf32>
    }
    ```
  }];
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Npu_ROIPoolingOp : Npu_Operator<"roi_pooling", "ROIPooling"> {
  let description = [{
    A row of `rois` is an image, and then x1, y1, x2, y2. Those are scaled by
    `spatial_scale` and rounded to the first and last pixels of the region. A cell
    outside the image gives 0.

    ```mlir
    func.func @roi_pooling(%x: tensor<1x8x?x?xf32>, %rois: tensor<?x5xf32>) -> tensor<?x8x7x7xf32> {
      %y = npu.roi_pooling %x, %rois {pooled_height = 7, pooled_width = 7}
          : (tensor<1x8x?x?xf32>, tensor<?x5xf32>) -> tensor<?x8x7x7xf32>
      return %y : tensor<?x8x7x7xf32>
    }
    ```
  }];
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

#endif // OPFORGE_OPS_IR_OPERATORS_DETECTION_TD
