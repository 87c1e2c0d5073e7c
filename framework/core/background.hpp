#pragma once

#include <functional>
#include <future>
#include <utility>

namespace ladle {

// Runs tasks one after another while their submitter goes on. After a task has thrown, the later
// ones throw the same without running. Destroying it waits for them all.
class Background {
 public:
  // Stands for a task and all before it. A default one is done.
  class Ticket {
   public:
    void wait() const {
      if (done_.valid()) done_.get();
    }

   private:
    friend Background;
    std::shared_future<void> done_;
  };

  Background() = default;
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() {
    if (last_.done_.valid()) last_.done_.wait();
  }

  Ticket submit(std::function<void()> task) {
    last_.done_ = std::async(std::launch::async, [before = last_, run = std::move(task)]() mutable {
      std::exchange(before, {}).wait();  // letting go of it keeps the chain short
      run();
    });
    return last_;
  }

  void finish() const { last_.wait(); }

 private:
  Ticket last_;
};

}  // namespace ladle
