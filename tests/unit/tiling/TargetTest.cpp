#include "Support.h"

namespace opforge::test {
namespace {

std::string withKeys(const std::string &more) {
  return R"({"cores": 4, "buffer_bytes": 4096, "alignment_bytes": 32)" + more +
         "}";
}

TEST(Target, EveryBuiltinLoadsUnderItsName) {
  EXPECT_THAT(Target::builtinNames(),
              testing::UnorderedElementsAre("host", "ascend310p",
                                            "ascend910_93", "ascend910a",
                                            "ascend910b", "ascend950"));
  for (const std::string &name : Target::builtinNames()) {
    Result<Target> target = Target::load(name);
    ASSERT_TRUE(target.ok()) << errorOf(target);
    EXPECT_EQ(target->name, name);
    EXPECT_LE(target->bufferBytes, Target::host().bufferBytes);
    EXPECT_EQ(target->dtypes.contains(F8E4M3FN),
              name == "host" || name == "ascend950");
  }
  EXPECT_EQ(Target::load("Ascend910B")->cores, 48);
}

TEST(Target, OptionalKeysHaveDefaults) {
  Target target = *Target::parse(withKeys(R"(, "c0": {"32": 8.0})"));
  EXPECT_EQ(target.c0(F32), 8);
  EXPECT_EQ(target.c0(I8), 32);
  EXPECT_TRUE(target.dtypes == DTypeSet::all());
}

TEST(Target, NamesItsInstructionSet) {
  EXPECT_EQ(Target::parse(withKeys(""))->isa, Isa::A2A3);
  EXPECT_EQ(Target::parse(withKeys(R"(, "isa": "a5")"))->isa, Isa::A5);
  EXPECT_EQ(Target::load("ascend310p")->isa, Isa::None);
  EXPECT_THAT(errorOf(Target::parse(withKeys(R"(, "isa": "a4")"))),
              HasSubstr(R"('isa' is "a4", expected)"));
}

TEST(Target, AcceptsAByteOrderMarkAndComments) {
  EXPECT_TRUE(Target::parse("\xEF\xBB\xBF// mine\r\n" + withKeys("")).ok());
}

TEST(Target, NamesEachFault) {
  std::vector<std::pair<std::string, std::string>> faults{
      {"{\n\"cores\": }", "parse error at line 2"},
      {"[]", "holds an array, expected an object"},
      {R"({"cores": 1})", "'buffer_bytes' is missing"},
      {R"({"cores": 0})", "'cores' is 0, expected an integer from 1 to 1024"},
      {R"({"cores": "4"})", R"('cores' is "4")"},
      {R"({"cores": 2.5})", "'cores' is 2.5"},
      {R"({"cores": 18446744073709551615})", "'cores' is 18446744073709551615"},
      {R"({"cores": 1e999})", "number overflow"},
      {R"({"cores": 1, "buffer_bytes": 64, "alignment_bytes": 24})",
       "expected a power of two"},
      {withKeys(R"(, "core": 1)"), "unknown key 'core'"},
      {withKeys(R"(, "cores": 1)"), "'cores' is given twice"},
      {withKeys(R"(, "name": 1)"), "'name' is 1, expected a string"},
      {withKeys(R"(, "c0": 16)"), "'c0' is 16"},
      {withKeys(R"(, "c0": {"12": 1})"), "'c0' has the key '12'"},
      {withKeys(R"(, "c0": {"16": -1})"), "in 'c0', '16' is -1"},
      {withKeys(R"(, "element_types": ["fp16"])"),
       R"('element_types' has "fp16", expected i1, )"}};
  for (const auto &[json, message] : faults)
    EXPECT_THAT(errorOf(Target::parse(json)), HasSubstr(message));
  EXPECT_THAT(errorOf(Target::load("ascend911")),
              HasSubstr("unknown target 'ascend911', expected host, "));
}

TEST(Target, NamesTheFormatsOfItsHeavyOps) {
  auto parse = [](std::string_view formats) {
    return Target::parse(fmt::format(
        R"({{"cores": 1, "buffer_bytes": 64, "alignment_bytes": 1, "formats": {}}})",
        formats));
  };
  EXPECT_THAT(
      parse(R"({"matrix": "nz"})")->formats,
      testing::ElementsAre(std::pair(Role::Matrix, Format::FRACTAL_NZ)));
  EXPECT_THAT(errorOf(parse(R"({"images": "5HD"})")),
              HasSubstr("has the key 'images', expected 'image'"));
  EXPECT_THAT(errorOf(parse(R"({"image": "NCHW"})")),
              HasSubstr(R"('image' is "NCHW", expected a blocked format)"));
  EXPECT_THAT(errorOf(parse("[]")), HasSubstr("'formats' is an array"));
}

} // namespace
} // namespace opforge::test
