#include "opforge/registry/symbolic/Symbols.h"

#include "opforge/registry/symbolic/DimParser.h"
#include "opforge/registry/symbolic/Intervals.h"

#include "Support.h"

namespace opforge::test {
namespace {

class Symbolic : public testing::Test {
protected:
  Symbolic() {
    for (const char *name : {"A", "B", "N"})
      names.emplace(name, symbols.add(name, SymbolKind::NamedDim));
    names.emplace("v", symbols.add("v", SymbolKind::InputValue, {}));
  }

  Dim dim(const std::string &text) { return *parseDim(text, lookup); }
  Condition condition(const std::string &text) {
    return *parseCondition(text, lookup);
  }
  std::string simplified(const std::string &text) {
    return toString(symbols.resolve(dim(text)));
  }
  bool learn(const std::string &text) {
    return symbols.learn(condition(text), [] { return "a test"; });
  }

  Symbols symbols;
  std::map<std::string, Dim, std::less<>> names;
  NameLookup lookup = [this](std::string_view name) {
    auto found = names.find(name);
    return found == names.end() ? std::nullopt : std::optional(found->second);
  };
};

TEST_F(Symbolic, HasACanonicalForm) {
  EXPECT_EQ(simplified("(B + A) * (A - B) + B * B"), "A * A");
  EXPECT_EQ(simplified("(4 * N + 6) // 2"), "2 * N + 3");
  EXPECT_EQ(simplified("N + (7 - N % 7) % 7"), "7 * ((N + 6) // 7)");
  EXPECT_EQ(simplified("(N + 8) % 7 + 1"), "(N + 1) % 7 + 1");
  EXPECT_EQ(simplified("N - max(N - 5, 0)"), "min(N, 5)");
  EXPECT_EQ(simplified("min(max(N, 0), min(B, N + 1), 9223372036854775807)"),
            "min(B, N)");
  EXPECT_EQ(simplified("-(N // 2)"), "-(N // 2)");
}

TEST_F(Symbolic, StackedWindowsStayShort) {
  Dim size = dim("N");
  for (int layer = 0; layer < 5; ++layer)
    size = floorDiv(size + 2 - 3, 2) + 1;
  EXPECT_EQ(toString(size), "(N + 31) // 32");
}

TEST_F(Symbolic, CancelsADivisorOnlyAwayFromZero) {
  EXPECT_EQ(simplified("A * B * 6 // (A * 6)"), "(6 * A * B) // (6 * A)");
  symbols.allowAssumptions(true);
  EXPECT_EQ(simplified("A * B * 6 // (A * 6)"), "B");
  ASSERT_EQ(symbols.getFacts().size(), 1);
  EXPECT_EQ(toString(symbols.getFacts()[0].condition), "A >= 1");
  EXPECT_TRUE(symbols.getFacts()[0].isAssumed);
  EXPECT_EQ(simplified("(N + 2) * (B - 3) // (N + 2)"), "B - 3");
  EXPECT_EQ(simplified("v * B // v"), "(B * v) // v")
      << "no entry check sees v";
  EXPECT_EQ(symbols.getFacts().size(), 1);
}

TEST_F(Symbolic, KnowsRanges) {
  EXPECT_EQ(toString(dim("N % 7").range()), "0..6");
  EXPECT_EQ(dim("N + B - min(N, 5) - min(B, 2)").range().min, 0);
  EXPECT_TRUE(condition("N // 2 <= N").isProven());
  EXPECT_TRUE(condition("2 * N == 2 * A + 1").isRefuted());
  EXPECT_FALSE(condition("N > 0").isProven());
  EXPECT_TRUE(learn("(N + 1) // 2 >= 3 and N <= 9"));
  EXPECT_EQ(toString(dim("N").range()), "5..9");
  EXPECT_FALSE(learn("N == 4"));
}

TEST_F(Symbolic, LearnsEqualitiesUntilRolledBack) {
  Symbols::Checkpoint before = symbols.checkpoint();
  learn("A + B == N");
  learn("B % 4 == 0");
  learn("v == A + 1");
  EXPECT_EQ(simplified("N - v"), "B - 1");
  EXPECT_EQ(simplified("B // 4 * 8"), "2 * B");
  symbols.rollBack(before);
  EXPECT_EQ(simplified("N - v"), "N - v");
  EXPECT_TRUE(symbols.getFacts().empty());
}

TEST_F(Symbolic, AComparisonSurvivesBeingAValue) {
  for (const char *text : {"A >= N + 1", "A == N", "A != N"})
    EXPECT_EQ(toString(select(condition(text), 1, 0) != 0), text);
  EXPECT_EQ(
      toString(select(select(condition("N < 9"), 1, 0) != 0, 9, dim("N"))),
      "max(N, 9)");
}

TEST_F(Symbolic, BroadcastingIsNotEquality) {
  EXPECT_EQ(toString(broadcast(dim("N"), 1)), "N");
  EXPECT_EQ(toString(broadcast(dim("N"), 3)), "3");
  EXPECT_EQ(toString(broadcast(dim("min(N, 512)"), dim("N"))), "N");
  Dim both = broadcast(dim("A"), dim("B"));
  EXPECT_EQ(toString(both), "max(A, B) * min(A, B, 1)");
  EXPECT_TRUE(broadcast(both, dim("A")).isSameAs(both));
  learn("A * B >= 1");
  EXPECT_EQ(toString(symbols.resolve(both)), "max(A, B)");
}

TEST_F(Symbolic, AnExpressionPastTheLimitIsUnknown) {
  Dim size = dim("N + A + B");
  for (int step = 0; step < 100; ++step)
    size = size * size + 1;
  EXPECT_TRUE(size.isUnknown());
  EXPECT_TRUE(symbols.pool.hitSizeLimit);
}

TEST_F(Symbolic, ALongChainOfEqualitiesDoesNotRecurse) {
  std::vector<Dim> chain;
  while (chain.size() < 20000)
    chain.push_back(symbols.add("s", SymbolKind::Opaque));
  for (size_t index = chain.size(); --index > 0;)
    symbols.learn(chain[index] == chain[index - 1], [] { return ""; });
  EXPECT_TRUE(symbols.resolve(chain.back()).isSymbolic());
}

TEST_F(Symbolic, ParseErrorsNameThePlace) {
  EXPECT_EQ(errorOf(parseDim("N + M", lookup)),
            "\"N + M\" has \"M\" at column 5, expected a number, or the name "
            "of an argument's dim");
  EXPECT_THAT(errorOf(parseDim("N / 2", lookup)),
              HasSubstr("expected an operator"));
  EXPECT_THAT(errorOf(parseCondition("N", lookup)),
              HasSubstr("expected a comparison"));
  EXPECT_THAT(errorOf(parseDim(std::string(100000, '('), lookup)),
              HasSubstr("levels of nesting"));
  for (const char *text : {"b", "b=8", "b=1..32", "b=1..", "b=0..4"})
    EXPECT_EQ(toString(*parseNamedDim(text)), text);
  for (const char *text :
       {"", "2b", "min", "b=", "b=-1", "b=3..2", "b=1..2..3", "b=1e3", "b 3"})
    EXPECT_FALSE(parseNamedDim(text).ok()) << text;
}

/// An expression beside its values at some points, computed on plain integers.
struct Sample {
  Dim dim;
  Ints values;
};

int64_t floorOf(int64_t a, int64_t b) {
  return static_cast<int64_t>(
      std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

std::optional<Sample> combine(Random &random, const Sample &a, const Sample &b,
                              const Sample &c) {
  int64_t operation = random.between(0, 10);
  Ints values;
  for (size_t point = 0; point < a.values.size(); ++point) {
    int64_t x = a.values[point];
    int64_t y = b.values[point];
    int64_t z = c.values[point];
    if (std::abs(x) + std::abs(y) > 10000 ||
        (y == 0 && operation >= 3 && operation <= 5))
      return std::nullopt;
    int64_t d = y == 0 ? 1 : y;
    values.push_back(std::array{
        x + y, x - y, x * y, floorOf(x, d), x - d * floorOf(x, d),
        -floorOf(-x, d), std::min(x, y), std::max(x, y), x < y ? z : y,
        x == y ? z : x, x != y && z > 1 ? x : z}[operation]);
  }
  auto [x, y, z] = std::array{a.dim, b.dim, c.dim};
  std::array<std::function<Dim()>, 11> operations{
      [&] { return x + y; },
      [&] { return x - y; },
      [&] { return x * y; },
      [&] { return floorDiv(x, y); },
      [&] { return mod(x, y); },
      [&] { return ceilDiv(x, y); },
      [&] { return min(x, y); },
      [&] { return max(x, y); },
      [&] { return select(x < y, z, y); },
      [&] { return select(x == y, z, x); },
      [&] { return select(x != y && z > 1, x, z); }};
  return Sample{operations[operation](), values};
}

/// One random derivation, with facts that hold at the points that remain.
class Derivation {
public:
  explicit Derivation(uint64_t seed) : random(seed) {
    for (const char *name : {"a", "b", "c"}) {
      int64_t least = name[0] == 'c' ? -9 : 0;
      Sample &sample = samples.emplace_back(symbols.add(
          name, SymbolKind::NamedDim, least < 0 ? Interval() : kAnySize));
      while (sample.values.size() < kPoints)
        sample.values.push_back(
            random.between(least, random.oneIn(2) ? 3 : 20));
    }
    for (int64_t constant : {-3, 1, 2, 3, 4, 7})
      samples.push_back({constant, Ints(kPoints, constant)});
  }

  void step() {
    if (random.oneIn(8))
      learnSomething();
    std::optional<Sample> next =
        combine(random, random.pick(samples), random.pick(samples),
                random.pick(samples));
    if (!next || next->dim.isUnknown())
      return;
    check(*next);
    next->dim = symbols.resolve(next->dim);
    check(*next);
    samples.push_back(*next);
  }

private:
  static constexpr size_t kPoints = 16;

  NameLookup at(size_t point) const {
    return [this, point](std::string_view name) {
      return Dim(samples[name[0] - 'a'].values[point]);
    };
  }

  void learnSomething() {
    Sample a = random.pick(samples);
    Sample b = random.pick(samples);
    int64_t relation = random.between(0, 2);
    auto holds = [&](size_t point) {
      return std::array{a.values[point] == b.values[point],
                        a.values[point] <= b.values[point],
                        a.values[point] != b.values[point]}[relation];
    };
    Condition fact =
        std::array{a.dim == b.dim, a.dim <= b.dim, a.dim != b.dim}[relation];
    for (size_t point : points)
      if (fact.isSymbolic() || fact.isProven() || fact.isRefuted())
        EXPECT_EQ(parseCondition(toString(fact), at(point))->isProven(),
                  holds(point))
            << toString(fact);
    if (std::ranges::none_of(points, holds))
      return;
    std::erase_if(points, std::not_fn(holds));
    EXPECT_TRUE(symbols.learn(fact, [] { return ""; })) << toString(fact);
  }

  void check(const Sample &sample) const {
    std::string text = toString(sample.dim);
    Interval range = sample.dim.range();
    for (size_t point : points) {
      int64_t value = sample.values[point];
      ASSERT_EQ(toString(*parseDim(text, at(point))), std::to_string(value))
          << text;
      ASSERT_TRUE(range.min <= value && value <= range.max)
          << text << " is " << value << ", outside " << toString(range);
    }
  }

  Random random;
  Symbols symbols;
  std::vector<Sample> samples;
  std::vector<size_t> points{0, 1, 2,  3,  4,  5,  6,  7,
                             8, 9, 10, 11, 12, 13, 14, 15};
};

TEST(SymbolicProperty, ExpressionsAndRangesAgreeWithIntegers) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Derivation derivation(seed);
    for (int step = 0; step < 60 && !HasFailure(); ++step)
      derivation.step();
  }
}

} // namespace
} // namespace opforge::test
