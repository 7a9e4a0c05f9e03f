// What the other layers need to know about the elementwise operators.

#ifndef OPFORGE_INFERSHAPE_ELEMENTWISE_H
#define OPFORGE_INFERSHAPE_ELEMENTWISE_H

#include <string_view>
#include <vector>

namespace opforge {

/// The names of the operators whose every result element depends only on the
/// input elements at its position.
std::vector<std::string_view> elementwiseOps();

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_ELEMENTWISE_H
