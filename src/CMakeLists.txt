# One library per folder. Each may use only the one named after it, and those below that.
function(cachecc_layer name)
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_library(cachecc_${name} STATIC ${sources})
  target_include_directories(cachecc_${name} PUBLIC "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(cachecc_${name} PUBLIC cachecc_options ${ARGN})
endfunction()

cachecc_layer(base Threads::Threads)
cachecc_layer(nvcc cachecc_base)
cachecc_layer(store cachecc_base)
cachecc_layer(key cachecc_store cachecc_nvcc)
cachecc_layer(compile cachecc_key)
cachecc_layer(cli cachecc_compile)

target_link_libraries(cachecc_base PRIVATE
  Boost::headers cachecc::toml cachecc::xxhash cachecc::zstd cachecc::spdlog)
target_compile_definitions(cachecc_base PRIVATE BOOST_POSIX_HAS_VFORK)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(base/xxh3_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
endif()

set(version_source "${CMAKE_CURRENT_BINARY_DIR}/version.cpp")
add_custom_target(cachecc_version
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}"
          "-DOUTPUT=${version_source}" -P "${PROJECT_SOURCE_DIR}/cmake/WriteVersion.cmake"
  BYPRODUCTS "${version_source}" VERBATIM)
target_sources(cachecc_base PRIVATE "${version_source}")
add_dependencies(cachecc_base cachecc_version)
target_link_libraries(cachecc_cli PRIVATE
  CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt-header-only)

add_executable(cachecc main.cpp)
target_link_libraries(cachecc PRIVATE cachecc_cli)
set_target_properties(cachecc PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
cachecc_link_for_quick_start(cachecc)

# Network code is in helpers, because loading its libraries takes longer than a hit.
function(cachecc_helper name)
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_executable(cachecc-${name} ${sources})
  target_link_libraries(cachecc-${name} PRIVATE ${ARGN})
  target_link_options(cachecc-${name} PRIVATE LINKER:--gc-sections)
  set_target_properties(cachecc-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  add_dependencies(cachecc cachecc-${name})
endfunction()

cachecc_helper(remote cachecc_store CURL::libcurl cachecc::hiredis)
if(TARGET cachecc_reapi)
  cachecc_helper(executor cachecc_base cachecc_reapi)
endif()

# With CMAKE_UNITY_BUILD: these have flags or macros of their own, or change with every commit.
set_source_files_properties(base/digest.cpp base/settings_file.cpp base/xxh3_avx2.cpp "${version_source}"
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
