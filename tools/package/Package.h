// `opforge compile --emit=package`: a CMake project that runs a graph on a
// chip.

#ifndef OPFORGE_TOOLS_PACKAGE_PACKAGE_H
#define OPFORGE_TOOLS_PACKAGE_PACKAGE_H

#include "opforge/ops/driver/Graph.h"
#include "opforge/tools/io/Files.h"

namespace opforge::tools {

/// Fails unless the folder is new, is empty or holds an earlier package.
Status checkPackageFolder(const std::string &folder);

/// For a tiled graph, which it uses up. Writes all the files, or none.
Status writePackage(driver::Graph &graph, const Target &target,
                    const std::string &folder, OutputFiles &files);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_PACKAGE_PACKAGE_H
