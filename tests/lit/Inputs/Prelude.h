// Precompiled by the packaging tests, most of whose time would otherwise go
// into parsing these again and again.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <variant>
#include <vector>
