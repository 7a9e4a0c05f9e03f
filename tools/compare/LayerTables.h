// What `opforge compare` prints of two dumps.

#ifndef OPFORGE_TOOLS_COMPARE_LAYERTABLES_H
#define OPFORGE_TOOLS_COMPARE_LAYERTABLES_H

#include "opforge/tools/compare/LayerJudge.h"
#include "opforge/tools/report/Document.h"

namespace opforge::tools {

/// A row for each layer.
Document listLayers(const LayerReport &report);
/// What was left out, and which layer is the first bad one.
Document summarizeLayers(const LayerReport &report);
/// Where a layer differs.
Document describeLayer(const LayerResult &layer);

json::Value layersToJson(const LayerReport &report);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_LAYERTABLES_H
