// A plugin whose entry point makes the mistake that $MISTAKE names.

#include <opforge/registry/Plugin.h>

#include <cstdlib>
#include <stdexcept>

using namespace opforge;

static OpDef &define(Registry &registry, const char *name) {
  return registry.define(name)
      .input("x", DTypeSet::all())
      .output("y")
      .inferShape([](InferContext &) { return Status(); });
}

OPFORGE_PLUGIN(registry) {
  const char *variable = std::getenv("MISTAKE");
  std::string_view mistake = variable ? variable : "";
  OpDef &def = define(registry, "Sound");
  if (mistake == "throw")
    throw std::runtime_error("no licence");
  if (mistake == "builtin")
    define(registry, "PadV3");
  if (mistake == "taken")
    define(registry, "Im2col");
  if (mistake == "twice")
    define(registry, "Sound");
  if (mistake == "no rule")
    def.inferShape(nullptr);
  if (mistake == "order")
    def.optionalInput("bias", DTypeSet::all())
        .input("weights", DTypeSet::all());
  if (mistake == "default")
    def.optionalAttr("axes", AttrKind::Ints, true);
  if (mistake == "formats")
    registry.define("Early").inFormats({Format::NC1HWC0});
}
