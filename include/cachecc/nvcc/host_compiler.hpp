#pragma once
#include <string>
#include <string_view>

#include "cachecc/base/text.hpp"
#include "cachecc/nvcc/step.hpp"

// What gcc and clang say about themselves, and the questions to ask them.
namespace cachecc {

/// The driver and the flags of a Preprocess or Host step, without its mode, input and output.
Words host_flags(const Step& step);

/// The commands that a driver printed for `-###`.
std::vector<Words> parse_driver_commands(std::string_view report);

/// The preprocessor directives of a generated file, without those that include `generated` files.
/// Preprocessed in place of the megabytes around them, they reach the same headers.
std::string directives_of(std::string_view source, const Words& generated);

/// Whether the assembler will read a file that only this source names.
bool makes_assembler_read_files(std::string_view source);

}  // namespace cachecc
