# The rules, for the unit tests and the fuzzer.
brood_layer(brood-openmpi ${CMAKE_DL_LIBS})

# Open MPI loads every mca_*.so in the folders of its path, so this one has a folder to itself.
get_target_property(sources openmpi SOURCES)
add_library(mca_if_brood MODULE ${sources} common/topology/devices.c)
brood_target(mca_if_brood)
# It runs inside the user's program, which has no sanitizer's runtime. Its hooks outlive Open MPI's
# dlclose().
target_compile_options(mca_if_brood PRIVATE -fno-sanitize=all)
target_link_options(mca_if_brood PRIVATE -fno-sanitize=all LINKER:-z,nodelete LINKER:-z,defs)
target_link_libraries(mca_if_brood PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(mca_if_brood PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${BROOD_LIBEXEC}/openmpi)
install(TARGETS mca_if_brood DESTINATION libexec/brood/openmpi)

# This too runs inside the user's program.
add_library(brood-psets MODULE brood-psets/library.c brood-psets/session_calls.c brood-psets/sets.c
  brood-psets/unload.c)
brood_target(brood-psets)
target_compile_options(brood-psets PRIVATE -fno-sanitize=all)
target_link_options(brood-psets PRIVATE -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(brood-psets PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(brood-psets PROPERTIES C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${BROOD_LIBEXEC})
install(TARGETS brood-psets DESTINATION libexec/brood)
