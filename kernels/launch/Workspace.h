// Scratch memory whose size only the host's kernel knows.

#ifndef OPFORGE_KERNELS_LAUNCH_WORKSPACE_H
#define OPFORGE_KERNELS_LAUNCH_WORKSPACE_H

#include <cstdint>

namespace opforge {

/// A kernel that needs memory which the target's would not, as for a library's
/// own layouts. Its figure replaces `Plan::workspaceBytes`.
class SizesOwnWorkspace {
public:
  virtual ~SizesOwnWorkspace() = default;
  virtual int64_t workspaceBytes() const = 0;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_LAUNCH_WORKSPACE_H
