# `cpack` makes a Debian package of the installed tree.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The opforge developers")
set(CPACK_PACKAGE_DESCRIPTION
  "An operator plugin for compilers that target NPUs with blocked memory\nlayouts: libraries, headers and tools.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Also makes installing the package run ldconfig.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# What no binary names: the headers and CMake packages that ours include, and
# the C compiler that `opforge compile` links with.
set(depends libfmt-dev)
if(OPFORGE_COMPILER)
  set(llvm ${LLVM_VERSION_MAJOR})
  list(APPEND depends libmlir-${llvm}-dev llvm-${llvm}-dev mlir-${llvm}-tools "gcc | c-compiler" "libc6-dev | libc-dev")
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

include(CPack)
