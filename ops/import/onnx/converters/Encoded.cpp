// The operators on encoded images and on text, which give only shapes.

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {

namespace {

Status convertTfIdfVectorizer(Node &node) {
  node.ignore({"max_gram_length", "max_skip_count", "min_gram_length", "mode",
               "ngram_counts", "pool_int64s", "pool_strings", "weights"});
  Tensor counts = node.op("NgramCounts", node.cast(node.input(0), DType::I64),
                          {{"ngram_indexes", node.getInts("ngram_indexes")}});
  return node.give(counts);
}

/// `shapes` gives stand-ins for the results, from the first input.
Converter onStrings(std::vector<Tensor> (*shapes)(Node &, const Tensor &)) {
  return [=](Node &node) {
    node.cannotRun("strings are not supported");
    node.ignore({"case_change_action", "delimiter", "is_case_sensitive",
                 "locale", "maxsplit", "pattern", "stopwords"});
    return node.give(shapes(node, node.input(0)));
  };
}

/// Strings of the shape `leading`, and one more axis that only a run reveals.
Tensor withOpenAxis(Node &node, const Tensor &x, const Tensor &leading) {
  Tensor size = node.op(
      "ReduceMax",
      {node.cast(node.reshape(x, node.ints(-1)), DType::I64), node.ints(0)},
      {{"keep_dims", true}});
  Tensor y = node.op("Fill",
                     {node.concat({leading, size}), node.scalar(0, x.dtype())});
  y.isTypeGuessed = true;
  return y;
}

std::vector<Tensor> shapeStringSplit(Node &node, const Tensor &x) {
  return {withOpenAxis(node, x, node.shapeOf(x)), node.cast(x, DType::I64)};
}

std::vector<Tensor> shapeStringNormalizer(Node &node, const Tensor &x) {
  if (node.getStrings("stopwords").empty())
    return {x};
  return {withOpenAxis(node, x, node.slice(node.shapeOf(x), 0, -1))};
}

std::vector<Tensor> shapeStringConcat(Node &node, const Tensor &x) {
  Tensor y = node.op("Add", {x, node.cast(node.input(1), x.dtype())});
  y.isTypeGuessed = true;
  return {y};
}

std::vector<Tensor> shapeRegexFullMatch(Node &node, const Tensor &x) {
  return {node.cast(x, DType::I1)};
}

} // namespace

void registerEncodedConverters(Converters &converters) {
  converters["ImageDecoder"] =
      forwarding("DecodeImage", {{"pixel_format", "RGB"}});
  converters["RegexFullMatch"] = onStrings(shapeRegexFullMatch);
  converters["StringConcat"] = onStrings(shapeStringConcat);
  converters["StringNormalizer"] = onStrings(shapeStringNormalizer);
  converters["StringSplit"] = onStrings(shapeStringSplit);
  converters["TfIdfVectorizer"] = convertTfIdfVectorizer;
}

} // namespace opforge::npu::importer
