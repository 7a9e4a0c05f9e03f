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

TEST(Target, AFileWithoutSpeedsOrACubeHasThe910Bs) {
  Result<Target> target = Target::parse(withKeys(""));
  ASSERT_TRUE(target.ok()) << errorOf(target);
  EXPECT_EQ(target->speeds.gigahertz, 1.85);
  EXPECT_EQ(target->speeds.leastBurstBytes, 512);
  EXPECT_THAT(target->speeds.gmToUb, testing::FieldsAre(247.16, 30643));
  EXPECT_THAT(target->speeds.ubToGm, testing::FieldsAre(28.19, 1755));
  EXPECT_THAT(target->speeds.instructions, testing::IsEmpty());
  EXPECT_THAT(target->cube,
              testing::FieldsAre(24, 524288, 65536, 65536, 131072));
}

TEST(Target, ReadsItsClockAndPaths) {
  Result<Target> target = Target::parse(withKeys(R"(,
      "gigahertz": 2.5, "least_burst_bytes": 64,
      "paths": {"gm_to_ub": {"start_bytes": 0},
                "ub_to_gm": {"gib_per_second": 60},
                "gm_to_l1": {"gib_per_second": 1, "start_bytes": 2},
                "l1_to_l0a": {"gib_per_second": 3},
                "l1_to_l0b": {"gib_per_second": 4},
                "l0c_to_gm": {"gib_per_second": 5.5}})"));
  ASSERT_TRUE(target.ok()) << errorOf(target);
  const Speeds &speeds = target->speeds;
  EXPECT_EQ(speeds.gigahertz, 2.5);
  EXPECT_EQ(speeds.leastBurstBytes, 64);
  // What is left out keeps its default.
  EXPECT_THAT(speeds.gmToUb, testing::FieldsAre(247.16, 0));
  EXPECT_THAT(speeds.ubToGm, testing::FieldsAre(60, 1755));
  EXPECT_THAT(speeds.gmToL1, testing::FieldsAre(1, 2));
  EXPECT_THAT(speeds.l1ToL0a, testing::FieldsAre(3, 0));
  EXPECT_THAT(speeds.l1ToL0b, testing::FieldsAre(4, 0));
  EXPECT_THAT(speeds.l0cToGm, testing::FieldsAre(5.5, 0));
}

TEST(Target, ReadsTheCyclesOfInstructions) {
  Result<Target> target = Target::parse(withKeys(R"(, "instructions": {
      "tadd": {"start": 1, "per_row": 2, "per_repeat": 3.5},
      "texp": {"per_repeat": 4}})"));
  ASSERT_TRUE(target.ok()) << errorOf(target);
  EXPECT_THAT(target->speeds.instructions,
              testing::ElementsAre(
                  testing::Pair("tadd", testing::FieldsAre(1, 2, 3.5)),
                  testing::Pair("texp", testing::FieldsAre(31, 0, 4))));
}

TEST(Target, ReadsItsCube) {
  Result<Target> target = Target::parse(withKeys(R"(, "cube": {"cores": 2,
      "l1_bytes": 300, "l0a_bytes": 40, "l0b_bytes": 50, "l0c_bytes": 60})"));
  ASSERT_TRUE(target.ok()) << errorOf(target);
  EXPECT_THAT(target->cube, testing::FieldsAre(2, 300, 40, 50, 60));
  EXPECT_THAT(Target::load("ascend950")->cube,
              testing::FieldsAre(32, 524288, 65536, 65536, 262144));
}

TEST(Target, NamesEachFaultInItsSpeedsAndCube) {
  std::vector<std::pair<std::string, std::string>> faults{
      {R"("gigahertz": 0)", "'gigahertz' is 0, expected a number from 0.001"},
      {R"("gigahertz": "2")", R"('gigahertz' is "2")"},
      {R"("gigahertz": 1850000000)", "'gigahertz' is 1850000000"},
      {R"("least_burst_bytes": 0)",
       "'least_burst_bytes' is 0, expected an integer from 1 to 4096"},
      {R"("paths": [])", "'paths' is an array, expected an object"},
      {R"("paths": {"gm_to_l2": {}})",
       "'paths' has the key 'gm_to_l2', expected 'gm_to_ub', "},
      {R"("paths": {"gm_to_ub": 100})",
       "in 'paths', 'gm_to_ub' is 100, expected an object"},
      {R"("paths": {"gm_to_ub": {"peak": 1}})",
       "'gm_to_ub' has the key 'peak', expected 'gib_per_second'"},
      {R"("paths": {"ub_to_gm": {"gib_per_second": 0}})",
       "in 'paths', in 'ub_to_gm', 'gib_per_second' is 0"},
      {R"("paths": {"ub_to_gm": {"start_bytes": -1}})",
       "'start_bytes' is -1, expected a number from 0 to"},
      {R"("instructions": {"ttanh": {}})",
       "'instructions' has the key 'ttanh', expected 'tadd', "},
      {R"("instructions": {"tadd": {"cycles": 1}})",
       "'tadd' has the key 'cycles', expected 'start', "},
      {R"("instructions": {"tadd": {"per_row": null}})",
       "in 'instructions', in 'tadd', 'per_row' is null"},
      {R"("cube": 24)", "'cube' is 24, expected an object"},
      {R"("cube": {"l2_bytes": 1})", "'cube' has the key 'l2_bytes'"},
      {R"("cube": {"cores": 1025})",
       "in 'cube', 'cores' is 1025, expected an integer from 1 to 1024"},
      {R"("cube": {"l1_bytes": 0})", "in 'cube', 'l1_bytes' is 0"}};
  for (const auto &[keys, message] : faults)
    EXPECT_THAT(errorOf(Target::parse(withKeys(", " + keys))),
                HasSubstr(message));
}

} // namespace
} // namespace opforge::test
