#pragma once
#include <optional>

#include "cachecc/compile/event.hpp"
#include "cachecc/compile/session.hpp"

// Serving a call. Its outputs are in place when these return, but nothing has been printed.
namespace cachecc {

struct Served {
  Outcome outcome;
  Words outputs;            ///< The user's files.
  Event event;              ///< All but its time and place.
  bool used_store = false;  ///< Whether any of it was not made just now.
  bool links = false;
  bool replaced_module_id = false;
};

/// Without starting a process, if a whole-compile record holds.
std::optional<Served> serve_from_record(const Call& call, Store& store);

/// By running the plan, with each step from the store if it is there. Throws Unsupported.
Served serve_by_steps(const Call& call, Store& store);

}  // namespace cachecc
