// Two tensor files, laid out over one origin.

#ifndef OPFORGE_TOOLS_COMPARE_FILEPAIR_H
#define OPFORGE_TOOLS_COMPARE_FILEPAIR_H

#include "opforge/tools/io/FormatChange.h"

namespace opforge::tools {

struct FormattedFile {
  TensorFile file;
  NamedFormat format;
};

/// The origin is the one that `options` give, or a header, or a plain file.
Result<std::array<LaidOutTensor, 2>> layOutPair(const FormattedFile &a,
                                                const FormattedFile &b,
                                                LayoutOptions options);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_FILEPAIR_H
