#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "sort/merge/boundary_check.hpp"
#include "sort/output/group_folder.hpp"
#include "sort/output/piece_reader.hpp"

namespace ladle::sort {

using Appenders = std::map<std::string, Appender*>;  // by path

// Writes one row for each group, as the output's windows pass by. A rank writes the groups that end
// in its window, and passes what it has folded of the one that goes on to the next rank.
// All calls are collective.
class Groups {
 public:
  // `buffer` is for pieces on their way from the device.
  Groups(const Problem& problem, const Plan& plan, DeviceChunk& chunk, Staging& staging,
         const Appenders& appenders, HostBytes buffer, Comm& comm, JobLog& log);

  // Finds the pieces of groups in this rank's window, whose keys are sorted on the device.
  void open_window(Range rows);
  void reduce(int column);

  // Writes the last groups. Fails the check unless each result took in all `rows` of the output
  // once.
  void finish(Index rows);

  // Of the groups so far.
  Index count() const { return range_key_ != nullptr ? range_.size() : last_.number + 1; }

 private:
  using Folded = std::vector<std::byte>;

  // A group that has begun, and not yet ended.
  struct Open {
    Index number = -1;  // among the groups; negative before the first
    Index first_row = 0;
  };

  // A place among the window's pieces from which a thread can go on alone.
  struct Start {
    Index group = 0;
    Index piece = 0;
  };
  // What some of a window's pieces hold.
  struct Stretch {
    Word pieces = 0;  // the sum of their digests
    Index opened = 0;
    Index first_opener = 0;
    Index last_opener = 0;
    Index last_row = 0;  // at which that one begins
    Word first_key = 0;  // in a range
    Word last_key = 0;
  };
  // What one window holds.
  struct Survey {
    Index rows = 0;
    Word pieces = 0;        // the sum of their digests
    Index opened = 0;       // groups
    Index last_opener = 0;  // among the pieces
    Open last;              // its number is known only in a range
  };

  struct Result {
    const GroupResult& wanted;
    Appender& appender;
    const GroupFolder folder;  // each thread works with a copy
    Folded folded;             // of the group that is open where this rank's window begins
    GroupFolder::Findings findings;
  };

  HostBytes buffer_of(Index worker) const;
  Stretch survey(Range pieces, HostBytes buffer) const;
  Survey survey();
  Index number_in_range(Word key) const;
  Folded pass_on(Result& result, ConstDeviceBytes partials);
  void write(Result& result, ConstDeviceBytes partials, Range groups);
  Index fill(Result& result, PieceReader piece, Range groups, HostBytes to);
  void report(const Result& result, Index rows);

  DeviceChunk& chunk_;
  Staging& staging_;
  HostBytes buffer_;
  Index workers_;  // that share it
  Index stretch_;  // the pieces that one takes at a time
  std::mutex findings_mutex_;
  Comm& comm_;
  JobLog& log_;
  BoundaryCheck boundaries_;
  std::vector<Result> results_;
  const GroupResult* range_key_ = nullptr;
  Range range_;
  Word pieces_ = 0;  // the sum of the digests of all ranks' so far

  // Of the current round of windows.
  WindowPieces window_;
  std::vector<Start> starts_;  // each at a piece that opens its group
  std::vector<Survey> surveys_;
  Open entering_;  // this rank's window
  Open leaving_;
  Open last_;  // after all ranks' windows
};

}  // namespace ladle::sort
