add_executable(brood brood/cli/main.c)
brood_target(brood)
target_link_libraries(brood PRIVATE cli client)
target_link_options(brood PRIVATE LINKER:--gc-sections)
find_library(STATIC_LIBC libc.a)
set(not_archives ${STATIC_LIBC} ${event_core_LIBRARY} ${protobuf-c_LIBRARY} ${jansson_LIBRARY})
list(FILTER not_archives EXCLUDE REGEX "\\.a$")
list(LENGTH not_archives missing_archives)
if(BROOD_STATIC_DEPS AND missing_archives EQUAL 0
    AND NOT (BROOD_SANITIZE OR BROOD_FUZZ OR BROOD_PORTABLE))
  # Loading and relocating would add a third to a launch. What a stranger can send is read only by
  # the helpers, which use the system's shared libraries at random addresses.
  target_link_options(brood PRIVATE -static)
  # libevent refers to these for its resolver, which brood does not use.
  foreach(name getaddrinfo freeaddrinfo getprotobynumber getservbyname)
    target_link_options(brood PRIVATE LINKER:--defsym=${name}=abort)
  endforeach()
else()
  # Symbols that are bound late would be looked up twice: by the command, and by the daemon it forks.
  target_link_options(brood PRIVATE LINKER:-z,now)
endif()
set_target_properties(brood PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${BROOD_BIN})

# The manual and the completion scripts, in build/share as they would be installed.
add_executable(brood-describe brood-describe/describe.c brood-describe/man.c
  brood-describe/completion.c)
brood_target(brood-describe)
target_link_libraries(brood-describe PRIVATE cli)
foreach(file man/brood.1:man/man1/brood.1 man/brood-files.5:man/man5/brood-files.5
    completion/brood.bash:bash-completion/completions/brood
    completion/brood.zsh:zsh/site-functions/_brood)
  string(REGEX REPLACE "(.*):.*" "${PROJECT_SOURCE_DIR}/\\1.in" template ${file})
  string(REGEX REPLACE ".*:" "${PROJECT_BINARY_DIR}/share/" output ${file})
  get_filename_component(folder ${output} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${output} COMMAND brood-describe ${template} ${output}
    DEPENDS brood-describe ${template})
  list(APPEND described ${output})
endforeach()
add_custom_target(manual ALL DEPENDS ${described})

# In a folder of their own, so that CMake's FindMPI meets them only when asked to.
file(MAKE_DIRECTORY ${BROOD_LIBEXEC}/bin)
foreach(name mpiexec mpirun prte)
  file(CREATE_LINK ../../../bin/brood ${BROOD_LIBEXEC}/bin/${name} SYMBOLIC)
endforeach()
