// Listing a folder of dumps: ours, CANN's, or plain .npy files.

#ifndef OPFORGE_TOOLS_IO_DUMPFOLDER_H
#define OPFORGE_TOOLS_IO_DUMPFOLDER_H

#include "opforge/tools/io/Layers.h"
#include "opforge/tools/io/TensorFile.h"

namespace opforge::tools {

struct DumpedLayer : Layer {
  Result<TensorFile> read() const;

  /// As `TensorFile::read` takes it.
  std::string path;
  /// What our index says of it.
  std::optional<DType> dtype;
  std::optional<Layout> layout;
  std::optional<Shape> origin;
  /// Its file is CANN's and cannot be read, so the name is a guess.
  bool isDamaged = false;
};

struct DumpFolder {
  enum class Kind : uint8_t { Ours, Cann, Arrays };
  /// How much its files tell of the graph, from least to most.
  enum class Order : uint8_t { ByName, ByTime, Graph };

  /// Where CANN has put the files in one folder further down, it goes there.
  static Result<DumpFolder> list(const std::string &path);

  /// Without their files, for matching.
  std::vector<Layer> listLayers() const {
    return {layers.begin(), layers.end()};
  }

  std::string path;
  Kind kind;
  Order order;
  std::vector<DumpedLayer> layers;
  /// The path of the first op's first input, if CANN dumped it.
  std::optional<std::string> firstInput;
  /// All that it reads.
  std::vector<std::string> files;
  /// The .npy files that lie among CANN's, and are no layers.
  std::vector<std::string> ignored;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_DUMPFOLDER_H
