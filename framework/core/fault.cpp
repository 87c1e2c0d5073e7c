#include "framework/core/fault.hpp"

#include <atomic>

namespace ladle {
namespace {

std::atomic<bool> armed{false};
std::atomic<Index> points_left{0};

}  // namespace

bool fault_strikes() { return armed && points_left-- == 0; }

InjectedFault::InjectedFault(Index point) {
  points_left = point;
  armed = true;
}

InjectedFault::~InjectedFault() { armed = false; }

bool InjectedFault::struck() const { return points_left < 0; }

}  // namespace ladle
