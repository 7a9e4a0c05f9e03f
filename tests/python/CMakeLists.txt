# The tests use the package as a wheel holds it.
set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
add_test(NAME python-install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component python --prefix ${site})
add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m unittest discover --start-directory ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python-install PROPERTIES FIXTURES_SETUP python-package)
set_tests_properties(python PROPERTIES FIXTURES_REQUIRED python-package ENVIRONMENT PYTHONPATH=${site})
