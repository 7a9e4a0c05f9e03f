#include "opforge/tools/compare/ComparisonPage.h"

#include "opforge/tools/compare/HeatMap.h"
#include "opforge/tools/compare/LayerTables.h"
#include "opforge/tools/report/Html.h"

namespace opforge::tools {
namespace {

/// A bar for each layer's relative error, on a scale of powers of ten.
class ErrorChart {
public:
  static void print(llvm::raw_ostream &stream, const LayerReport &report) {
    stream << "<p>";
    for (Verdict verdict : {Verdict::Right, Verdict::Wrong, Verdict::Inherited})
      stream << fmt::format(
          R"(<span class="key" style="background:{};color:#fff">{}</span>)",
          fillOf(verdict), toString(verdict));
    stream << "The norm of the error over that of the reference, in the "
              "graph's order. Point at a bar for its layer.</p>\n";
    int64_t count = std::ssize(report.layers);
    int64_t step = std::clamp<int64_t>(kUsualWidth / count, 2, 28);
    stream << fmt::format(R"(<svg width="{}" height="{}">)",
                          kLeft + count * step, kBottom + kTop);
    for (int power = kLeastPower; power <= kMostPower; ++power)
      stream << fmt::format(
          R"(<path d="M{0} {1}h{2}" stroke="#e3e6ea"/><text class="faint" y="{1}" dy="4">1e{3}</text>)",
          kLeft, yOf(power), count * step, power);
    for (int64_t left = kLeft; const LayerResult &layer : report.layers) {
      double error =
          layer.comparison ? layer.comparison->relativeError : INFINITY;
      // An exact layer keeps a sliver, to point at.
      double top = std::min(yOf(std::log10(error)), kBottom - 2.0);
      if (layer.verdict != Verdict::Skipped)
        stream << fmt::format(
            R"(<rect x="{}" y="{:.1f}" width="{}" height="{:.1f}" fill="{}"><title>{}: {:.2g}</title></rect>)",
            left, top, step - 1, kBottom - top, fillOf(layer.verdict),
            escapeHtml(layer.name), error);
      left += step;
    }
    stream << "</svg>\n";
  }

private:
  static constexpr int kLeastPower = -8;
  static constexpr int kMostPower = 1;
  // In pixels.
  static constexpr int kPerPower = 22;
  static constexpr int kTop = 10;
  static constexpr int kBottom = kTop + (kMostPower - kLeastPower) * kPerPower;
  static constexpr int kLeft = 40;
  static constexpr int kUsualWidth = 1000;

  static double yOf(double power) {
    return kBottom -
           (std::clamp<double>(power, kLeastPower, kMostPower) - kLeastPower) *
               kPerPower;
  }

  static std::string_view fillOf(Verdict verdict) {
    if (verdict == Verdict::Wrong)
      return "#c62828";
    return verdict == Verdict::Inherited ? "#d08a1d" : "#5f8fb8";
  }
};

std::string titleOf(const std::array<std::string, 2> &labels) {
  return labels[0] + " against " + labels[1];
}

} // namespace

void printComparisonPage(llvm::raw_ostream &stream,
                         const std::array<std::string, 2> &labels,
                         const Comparison &comparison) {
  printPage(stream, titleOf(labels), [&] {
    Document document;
    document.addList(comparison.describe(labels));
    document.printHtml(stream);
    printHeatMaps(stream, comparison);
  });
}

void printComparisonPage(llvm::raw_ostream &stream,
                         const std::array<std::string, 2> &labels,
                         const LayerReport &report) {
  printPage(stream, titleOf(labels), [&] {
    summarizeLayers(report).printHtml(stream);
    stream << "<h2>Error by layer</h2>\n";
    ErrorChart::print(stream, report);
    // The maps of one layer may take half a megabyte.
    constexpr int kMostDetailed = 10;
    for (int shown = 0; const LayerResult &layer : report.layers) {
      if (layer.verdict != Verdict::Wrong || ++shown > kMostDetailed)
        continue;
      stream << fmt::format("<h2>{} is wrong</h2>\n", escapeHtml(layer.name));
      describeLayer(layer).printHtml(stream);
      if (const Comparison *evidence = layer.evidence())
        printHeatMaps(stream, *evidence);
    }
    stream << "<h2>All layers</h2>\n";
    listLayers(report).printHtml(stream);
  });
}

} // namespace opforge::tools
