// The header that every source of a kernel library includes.
#pragma once

enum class Filter { kBlur, kSharpen };

int library_version();
