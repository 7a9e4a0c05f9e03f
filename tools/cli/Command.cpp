#include "opforge/tools/cli/Command.h"

#include "opforge/ops/driver/Graph.h"
#include "opforge/tools/io/Files.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

namespace opforge::tools {

/// Starting up reads some 30 MB of LLVM's relocations and symbols, which are
/// not needed again. Giving those pages back leaves that much more for weights.
static void releaseStartupPages() {
  auto release = [](dl_phdr_info *library, size_t, void *) {
    auto page = static_cast<uintptr_t>(getpagesize());
    for (const auto &segment :
         std::span(library->dlpi_phdr, library->dlpi_phnum))
      if (uintptr_t start = library->dlpi_addr + segment.p_vaddr;
          segment.p_type == PT_LOAD && segment.p_flags == PF_R &&
          start % page == 0)
        madvise(std::bit_cast<void *>(start), segment.p_memsz / page * page,
                MADV_DONTNEED);
    return 0;
  };
  dl_iterate_phdr(release, nullptr);
}

Result<std::unique_ptr<driver::Graph>>
GraphCommand::loadGraph(llvm::ArrayRef<std::string> givenInputs) const {
  LoadOptions options{entryName,
                      {dims.begin(), dims.end()},
                      {keptInputs.begin(), keptInputs.end()}};
  llvm::append_range(options.keptInputs, givenInputs);
  if (llvm::StringRef(file).ends_with_insensitive(".onnx"))
    releaseStartupPages();
  OPFORGE_TRY(session->load(file, options));
  OPFORGE_ASSIGN(std::unique_ptr<driver::Graph> graph, session->takeGraph());
  std::vector<std::string> arguments = graph->argumentNames();
  for (const std::string &name : keptInputs)
    if (!llvm::is_contained(arguments, name))
      return makeError(
          "--keep-input names '{}', expected an input of the model", name);
  return graph;
}

void Command::spareGraphSources(const std::string &source,
                                const driver::Graph &graph,
                                OutputFiles &files) const {
  files.spare(source, "the graph's own file");
  if (const npu::importer::Model *model = graph.getModel())
    for (const std::string &path : model->externalFiles)
      files.spare(path, "the model's external data");
  for (const std::string &path : session->getPluginPaths())
    files.spare(path, "a plugin");
}

void GraphCommand::spareSources(const driver::Graph &graph,
                                OutputFiles &files) const {
  spareGraphSources(file, graph, files);
}

void TargetCommand::spareSources(const driver::Graph &graph,
                                 OutputFiles &files) const {
  GraphCommand::spareSources(graph, files);
  files.spare(targetName, "the target");
}

} // namespace opforge::tools
