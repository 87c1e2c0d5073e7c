#pragma once

#include "framework/core/size.hpp"

namespace ladle {

// Every read, write, sync and allocation asks this first, and when told so fails as it would if
// the system had refused. Always false outside an InjectedFault's lifetime.
bool fault_strikes();

// For tests: makes this process's `point`th fault point from now fail, counting from 0.
class InjectedFault {
 public:
  explicit InjectedFault(Index point);
  InjectedFault(const InjectedFault&) = delete;
  InjectedFault& operator=(const InjectedFault&) = delete;
  ~InjectedFault();

  bool struck() const;
};

}  // namespace ladle
