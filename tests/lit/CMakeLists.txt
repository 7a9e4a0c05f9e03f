find_program(LIT NAMES lit-22 lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
# Debian's interpreter is the one that sees Debian's NumPy.
find_program(OPFORGE_PYTHON python3 HINTS /usr/bin REQUIRED)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${OPFORGE_PYTHON} ${LIT} --succinct --verbose --timeout=300 ${CMAKE_CURRENT_BINARY_DIR})
