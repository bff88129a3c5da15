include(CheckCXXSourceCompiles)

set(CMAKE_CXX_EXTENSIONS OFF)

# What every target of the project is compiled with.
add_library(cachecc_options INTERFACE)
target_compile_features(cachecc_options INTERFACE cxx_std_20)
target_compile_options(cachecc_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
  -Wno-missing-field-initializers -ffunction-sections -fdata-sections
  $<$<BOOL:${CACHECC_WERROR}>:-Werror>
  # g++ 12 reports impossible overlaps inside std::string's operators.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

# Loading shared libraries would take longer than all the rest of a hit.
function(cachecc_link_for_quick_start target)
  set(program "#include <string>\nint main() { return std::to_string(1).empty(); }")
  # Before glibc 2.34, threads in a static program link but do not work.
  set(threads_work "#if defined(__GLIBC__) && __GLIBC_MINOR__ < 34\n#error\n#endif")
  set(CMAKE_REQUIRED_LINK_OPTIONS -static)
  check_cxx_source_compiles("${program}\n${threads_work}" CACHECC_HAS_STATIC_LIBC)
  set(CMAKE_REQUIRED_LINK_OPTIONS -static-libstdc++ -static-libgcc)
  check_cxx_source_compiles("${program}" CACHECC_HAS_STATIC_LIBSTDCXX)

  if(CACHECC_STATIC AND CACHECC_HAS_STATIC_LIBC AND ZSTD_LIBRARY MATCHES "\\.a$")
    target_link_options(${target} PRIVATE -static)
  elseif(CACHECC_HAS_STATIC_LIBSTDCXX)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
endfunction()
