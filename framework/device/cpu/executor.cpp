#include "framework/device/cpu/executor.hpp"

#include <omp.h>

#include <algorithm>
#include <utility>

namespace ladle::cpu {
namespace {

bool reached(const Milestone& milestone) {
  return !milestone.queue || milestone.queue->finished >= milestone.count;
}

bool can_run(const Queue& queue) {
  return !queue.steps.empty() && reached(queue.steps.front().after);
}

// The queue to run so that what a stream waits for overtakes the stream's own earlier work.
Queue& last_needed(const Milestone& milestone) {
  constexpr Index most_ahead = 64;
  Queue& queue = *milestone.queue;
  for (Index ahead = 0; ahead < std::min(milestone.count - queue.finished, most_ahead); ++ahead) {
    if (!reached(queue.steps[ahead].after)) return last_needed(queue.steps[ahead].after);
  }
  return queue;
}

// OpenMP would put the teams of all a host's ranks on the same places, or a whole team on one.
// It starts new threads whenever a team grows again, so this is needed before each kernel.
void unbind_team(const Cores& cores) {
  if (!openmp_binds_threads()) return;
#pragma omp parallel
  {
    thread_local bool is_unbound = false;
    if (!std::exchange(is_unbound, true)) bind_thread(cores);
  }
}

}  // namespace

Executor::Executor(const CpuOptions& options) : threads_(options.threads) {
  if (options.adversary_seed) {
    adversary_.emplace(*options.adversary_seed);
  } else {
    worker_ = std::jthread([this] { serve(); });
  }
}

Executor::~Executor() {
  const Lock lock(mutex_);
  closing_ = true;
  step_queued_.notify_one();
}

std::shared_ptr<Queue> Executor::open(Priority priority) {
  const Lock lock(mutex_);
  queues_.push_back(std::make_shared<Queue>());
  queues_.back()->priority = priority;
  return queues_.back();
}

void Executor::close(const std::shared_ptr<Queue>& queue) {
  Lock lock(mutex_);
  reach({queue, queue->queued}, lock);
  std::erase(queues_, queue);
}

void Executor::push(Queue& queue, Queue::Step step) {
  const Lock lock(mutex_);
  queue.steps.push_back(std::move(step));
  ++queue.queued;
  step_queued_.notify_one();
}

Milestone Executor::tail(const std::shared_ptr<Queue>& queue) {
  const Lock lock(mutex_);
  return {queue, queue->queued};
}

void Executor::wait(const Milestone& milestone) {
  Lock lock(mutex_);
  reach(milestone, lock);
  if (milestone.queue->error) std::rethrow_exception(milestone.queue->error);
}

bool Executor::test(const Milestone& milestone) {
  Lock lock(mutex_);
  // For one who polls, the adversary does a few steps at a time, or none.
  while (adversary_ && !running_ && !reached(milestone) && (*adversary_)() % 8 != 0) {
    run_front(adversarial_choice(*milestone.queue), lock);
  }
  if (!reached(milestone)) return false;
  if (milestone.queue->error) std::rethrow_exception(milestone.queue->error);
  return true;
}

void Executor::reach(const Milestone& milestone, Lock& lock) {
  const bool overtakes = adversary_ && (*adversary_)() % 2 == 0;
  while (!reached(milestone)) {
    if (adversary_ && !running_) {
      run_front(overtakes ? last_needed(milestone) : adversarial_choice(*milestone.queue), lock);
    } else {
      step_finished_.wait(lock);
    }
  }
}

void Executor::serve() {
  Lock lock(mutex_);
  while (!closing_) {
    if (Queue* queue = most_urgent()) {
      run_front(*queue, lock);
    } else {
      step_queued_.wait(lock);
    }
  }
}

Queue* Executor::most_urgent() const {
  Queue* best = nullptr;
  for (const auto& queue : queues_) {
    if (can_run(*queue) && (best == nullptr || queue->priority > best->priority)) {
      best = queue.get();
    }
  }
  return best;
}

// Mostly the step that the waiter needs next, which exposes a reader that does not wait for its
// writer; now and then any other, which exposes a writer that does not wait for its reader.
Queue& Executor::adversarial_choice(Queue& wanted) {
  auto& random = *adversary_;
  Queue& any = *queues_[random() % queues_.size()];
  if (random() % 4 == 0 && can_run(any)) return any;
  Queue* needed = &wanted;
  while (!can_run(*needed)) needed = needed->steps.front().after.queue.get();
  return *needed;
}

void Executor::run_front(Queue& queue, Lock& lock) {
  const Queue::Step step = std::move(queue.steps.front());
  queue.steps.pop_front();
  if (step.after.queue && !queue.error) queue.error = step.after.queue->error;
  if (step.work && !queue.error) {
    std::exception_ptr error;
    running_ = true;
    lock.unlock();
    try {
      omp_set_num_threads(threads_);
      if (!adversary_) unbind_team(cores_);
      step.work();
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    running_ = false;
    queue.error = error;
  }
  ++queue.finished;
  step_finished_.notify_all();
}

}  // namespace ladle::cpu
