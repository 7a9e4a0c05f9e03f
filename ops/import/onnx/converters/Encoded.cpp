// The operators on encoded images and on text, which give only shapes.

#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {

static Status convertTfIdfVectorizer(Node &node) {
  node.ignore({"max_gram_length", "max_skip_count", "min_gram_length", "mode",
               "ngram_counts", "pool_int64s", "pool_strings", "weights"});
  return node.give(node.op("NgramCounts", node.input(0),
                           {{"ngram_indexes", node.getInts("ngram_indexes")}}));
}

void registerEncodedConverters(Converters &converters) {
  converters["ImageDecoder"] =
      forwarding("DecodeImage", {{"pixel_format", "RGB"}});
  converters["TfIdfVectorizer"] = convertTfIdfVectorizer;
}

} // namespace opforge::npu::importer
